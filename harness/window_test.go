package harness_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/scylla"
)

func TestOnlyAPlanThatChangesNoMemberGetsTheSteadyWindow(t *testing.T) {
	const steady, full = 55 * time.Second, 135 * time.Second
	system := scylla.System()
	// The local runtime would refuse a server that comes only in an image.
	system.Programs[0].Image = nil
	options := harness.Options{Systems: []systems.System{system}, Runtime: local.New()}
	for keys, want := range map[string]time.Duration{
		"steps: [{kill: n1}, {partition: n2}, {pause: n3}, {restart: n1}, {start: n1}]": steady,

		"steps: [{kill: n1}, {replace: n1}]":              full,
		"steps: [{remove: n1}]":                           full,
		"steps: [{drain: n1}]":                            full,
		"steps: [{wipe: n1}]":                             full,
		"steps: [{start: new}]":                           full,
		"steps: [{restart: {nodes: n1, address: renew}}]": full,
		"boot: [n1, n2]":                                  full,
	} {
		sc, err := plan.Parse("test.yaml", strings.NewReader("system: scylla\n"+keys), nemesis.Kinds())
		expect.NoError(t, err)
		job, err := harness.Resolve(sc, options)
		expect.NoError(t, err)
		if got := job.Window(); got != want {
			t.Errorf("%q has a window of %v, want %v", keys, got, want)
		}
	}
}
