package plan_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

func drawn(t *testing.T, system, faults string, nodes int, limit time.Duration, seed int64) *plan.Scenario {
	t.Helper()
	sc := &plan.Scenario{System: system, Nodes: plan.Nodes{"": nodes}, Seed: &seed, TimeLimit: plan.Duration(limit)}
	var err error
	sc.Steps, err = plan.Generate(sc, plan.Words(faults), subjectOf(t, system), nemesis.Kinds())
	expect.NoError(t, err)
	return sc
}

func TestEveryDefaultPlanHasAPartition(t *testing.T) {
	for _, system := range []string{"etcd", "consul"} {
		for i := range int64(500) {
			sc := drawn(t, system, plan.Default, 2+int(i%4), time.Duration(1+i%30)*time.Second, 542477346+i)
			if !slices.ContainsFunc(sc.Steps, func(s plan.Step) bool { return s.Verb == "partition" }) {
				t.Fatalf("no partition in\n%s", sc.Marshal())
			}
		}
	}
}

// People pass seeds around, so a change to what one means must be deliberate.
func TestSeedsKeepTheirPlans(t *testing.T) {
	const golden = "testdata/plans.txt"
	var got strings.Builder
	for _, tc := range []struct {
		system, faults string
		nodes          int
		limit          time.Duration
		seed           int64
	}{
		{"etcd", plan.Default, 3, 20 * time.Second, 1},
		{"etcd", plan.Default, 3, 20 * time.Second, 542477346},
		{"etcd", plan.All, 5, 90 * time.Second, 2},
		{"etcd", "links,clock,cpu,disk", 3, 40 * time.Second, 3},
		{"consul", plan.Default, 3, 2 * time.Minute, 4},
		{"consul", "membership,identity", 5, 3 * time.Minute, 5},
	} {
		fmt.Fprintf(&got, "# --nemesis %s\n%s\n", tc.faults, drawn(t, tc.system, tc.faults, tc.nodes, tc.limit, tc.seed).Marshal())
	}
	if *update {
		expect.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(golden)
	expect.NoError(t, err)
	if got.String() != string(want) {
		t.Errorf("the seeds give other plans than those in %s. If that is meant, run this test with -update. They now give:\n%s", golden, got.String())
	}
}
