package planted_test

import (
	"slices"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
)

func TestFailFastEndsARunAtItsFirstViolation(t *testing.T) {
	clustertest.Need(t, local.New())
	t.Parallel()
	failFast := func(o *harness.Options) { o.FailFast = true }
	r := run(t, "workload: register\nsteps: [{partition: n3, for: 10m}]\n", is("write").ignored(), checkers.Violation, failFast)
	if r.Verdict != checkers.Violation || r.Findings[0].Property != "linearizability" || len(r.Reasons) != 1 || !historyOf(t, r).End().FailedFast {
		t.Errorf("got %s", told(r))
	}
	if witness := r.Findings[0].Witness; witness[len(witness)-1].During == "" {
		t.Errorf("the witness does not name the partition: %+v", witness)
	}
	if r := run(t, registers, nil, checkers.Pass, failFast); r.Verdict != checkers.Pass {
		t.Errorf("with no defect, got %s", told(r))
	}
}

func TestANewcomerToATroubledClusterHasAQuietTimeBeforeItIsRead(t *testing.T) {
	clustertest.Need(t, local.New())
	t.Parallel()
	stuck := in(gossip).and(via("n1"), healed).lists("n2", func(m *history.Member) { m.Status = history.Leaving })
	h, began := historyOf(t, run(t, registers, stuck, checkers.Violation)), map[history.Phase]time.Duration{}
	for _, e := range h.Events {
		began[e.Phase] = e.Time
	}
	if quiet := began[history.PhaseReread] - began[history.PhaseJoined]; quiet < h.Header.Rules.Window/2 {
		t.Errorf("the reads came %v after the join", quiet)
	}
}

func TestATriggerTellsMembersApartWithoutIDs(t *testing.T) {
	clustertest.Need(t, local.New())
	t.Parallel()
	noIDs := is("view").alters(func(_ *hub, _ request, answer *response) {
		for i := range answer.View.Members {
			answer.View.Members[i].ID = ""
		}
	})
	const scenario = `
workload: none
steps:
  - kill: n2
  - wait: {member: n2, is: down}
  - wait: {member: n3, is: down, within: 1s}
`
	var outcomes []history.Outcome
	for _, e := range historyOf(t, run(t, scenario, noIDs, checkers.Inconclusive)).Events {
		if s := e.Step; s != nil && s.Verb == "wait" && s.Outcome != history.Begin {
			outcomes = append(outcomes, s.Outcome)
		}
	}
	if want := []history.Outcome{history.OK, history.Skipped}; !slices.Equal(outcomes, want) {
		t.Errorf("the waits ended %v, want %v", outcomes, want)
	}
}

func TestATriggerDoesNotWaitForANodeThatNeverHeardOfTheDead(t *testing.T) {
	clustertest.Need(t, local.New())
	t.Parallel()
	const scenario = "workload: none\nsteps: [{lose: n3}, {join: 1}, {wait: 1s}, {wait: {member: n3, is: down, within: 3s}}]\n"
	planted{scenario: scenario, defect: in(gossip).and(via("n4")).omits("n3"), want: string(checkers.Pass)}.check(t)
}
