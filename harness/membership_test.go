package harness_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results"
)

// wantClean accepts a pass, or a run that stalls of this machine left undecided.
// Either way nothing was found, and every step of the plan must have worked.
func wantClean(t *testing.T, r results.Result, h *history.History) {
	t.Helper()
	stalled := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Stall != nil && e.Stall.Length >= h.Header.Rules.Patience })
	if r.Verdict != checkers.Inconclusive || !stalled {
		wantExit(t, r, 0, "")
	}
	for _, e := range h.Events {
		if s := e.Step; s != nil && s.Plan > 0 && s.Parent == 0 && s.Outcome != history.Begin && s.Outcome != history.OK {
			t.Errorf("step %d, %s: %s: %s", s.Plan, s.Text, s.Outcome, s.Error)
		}
	}
}

func TestEtcdBearsEveryLifecycleStep(t *testing.T) {
	t.Parallel()
	r, h := run(t, `
system: etcd
rate: 30
steps:
  - {join: {role: learner}, as: learner1}
  - promote: learner1
  - move-leader: n4
  - drain: n1
  - {drain: {nodes: n2, data: lose}, when: {views: settled}}
  - {restart: {nodes: n1, name: renew}, when: {views: settled}}
  - {remove: n3, when: {views: settled}}
  - bring-back: n3
  - {replace: {node: n4, address: keep}, when: {views: settled}}
  - rolling-restart
`, harness.Options{})
	wantClean(t, r, h)
	n1, n2, n4, n5 := identities(h, "n1"), identities(h, "n2"), identities(h, "n4"), identities(h, "n5")
	if a, b := n1[0], n1[1]; a.ID != b.ID || a.Disk != b.Disk || a.Addr == b.Addr || n1[2].Name == b.Name {
		t.Errorf("n1, drained as itself and then renamed: %+v", n1)
	}
	if a, b := n2[0], n2[1]; a.ID == b.ID || a.Disk == b.Disk || a.Addr == b.Addr {
		t.Errorf("n2, drained as a successor: %+v", n2)
	}
	if n5[0].Addr != n4[0].Addr || n5[0].ID == n4[0].ID {
		t.Errorf("%+v does not replace %+v on its address", n5[0], n4[0])
	}
}

func TestFaultsLandInBootstrapAndInsideAChange(t *testing.T) {
	t.Parallel()
	r, h := run(t, `
system: etcd
rate: 30
boot: [n1, n2]
steps:
  - start: n3
  - {kill: n3, when: {log: starting an etcd server, on: n3}, for: 1s}
  - {join: 1, id: grow, background: true, when: {views: settled}}
  - {partition: n4, when: {after: grow, part: announce}, for: 2s}
`, harness.Options{})
	wantClean(t, r, h)
	announced := steps(h, "announce")[slices.IndexFunc(steps(h, "announce"), func(e history.Event) bool { return e.Step.Outcome == history.OK })]
	if cut := steps(h, "partition")[0]; cut.Index < announced.Index || !strings.Contains(cut.Step.Probe, "cut") {
		t.Errorf("the cut %+v did not follow the announcement %+v", cut.Step, announced.Step)
	}
	if len(identities(h, "n3")) != 2 {
		t.Errorf("n3: %+v", identities(h, "n3"))
	}
}

func TestAWipedVoterRejoinsOrIsReplaced(t *testing.T) {
	t.Parallel()
	r, h := run(t, "{system: etcd, rate: 30, steps: [{wipe: follower, when: 1s}, {wait: 5s}]}", harness.Options{})
	if len(r.Findings) > 0 {
		t.Errorf("findings: %+v", r.Findings)
	}
	wiped := steps(h, "wipe")[1].Step
	if wiped.OperatorError == "" {
		t.Errorf("no operator error in %+v", wiped)
	}
	boots := identities(h, wiped.Nodes[0])
	if len(boots) < 2 || boots[1].ID != boots[0].ID || boots[1].Disk == boots[0].Disk {
		t.Errorf("want the old ID on a new disk: %+v", boots)
	}
	if mends := steps(h, "mend"); len(mends) != 1 || mends[0].Step.Outcome != history.OK {
		t.Errorf("the heal did not see the node serve: %+v", mends)
	}
}

// Consul's two incidents depend on timing, so make track-record measures them.
func TestConsulServersAndClientsChangeMembers(t *testing.T) {
	t.Parallel()
	r, h := run(t, `
system: consul
nodes: {server: 3, client: 1}
steps:
  - join: 1
  - {decommission: n2, when: {views: settled}}
`, harness.Options{})
	wantClean(t, r, h)
	seen := map[string]int{}
	for _, e := range h.Events {
		if e.View != nil && e.View.Error == "" {
			seen[e.View.Layer] = max(seen[e.View.Layer], len(e.View.Members))
		}
	}
	if seen["lan"] < 5 || seen["catalog"] < 5 || seen["wan"] < 4 || seen["raft"] < 4 {
		t.Errorf("the most members seen in each layer: %v", seen)
	}
}
