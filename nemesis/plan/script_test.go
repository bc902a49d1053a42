package plan_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func TestRequestStepsAreValidatedAndReadBack(t *testing.T) {
	for _, c := range []struct{ system, steps, want string }{
		{"etcd", "{put: a, id: x}, {delete: {key: a, via: leader}}, {get: {key: a, at: x}}, {txn: {put: [a, b], get: c, at: x}}, {compact: x}", ""},
		{"etcd", "{watch: {}, id: w}, {catch-up: w}, {defragment: follower}, {put: {key: a, may-fail: true}}", ""},
		{"consul", "{write-keys: 100}", ""},
		{"consul", "{put: a}", "consul cannot take requests that name revisions"},
		{"etcd", "{put: {via: n1}}", "no key is named"},
		{"etcd", "{txn: {put: a, get: a}}", "each key once"},
		{"etcd", "{put: a, id: x}, {txn: {put: a, at: x}}", `"at" needs "get"`},
		{"etcd", "{compact: later}, {put: a, id: later}", `"later"`},
		{"etcd", "{catch-up: {}}", "name the watch"},
		{"etcd", "{put: {key: a, via: all}}", "one is needed"},
		{"etcd", "{write-keys: -1}", "1 to 1000000 keys"},
	} {
		sc, err := parse("system: " + c.system + "\nnodes: 3\nsteps: [" + c.steps + "]\n")
		if err != nil {
			t.Fatalf("%s: %v", c.steps, err)
		}
		_, err = plan.Validate(sc, subjectOf(t, c.system), nemesis.Kinds())
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.steps, err, c.want)
		}
		if again, err := parse(string(sc.Marshal())); err != nil || !bytes.Equal(again.Marshal(), sc.Marshal()) {
			t.Errorf("%s does not read back: %v\n%s", c.steps, err, sc.Marshal())
		}
	}
}
