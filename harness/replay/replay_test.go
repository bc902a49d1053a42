package replay_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// saved is a run in which step i began at second 10*i, and the last was skipped.
func saved(t *testing.T) *replay.Run {
	const text = "system: toy\nsteps:\n- kill: 2 followers\n- replace: leader\n- clone: follower\n- partition: halves\n- pause: leader\n"
	sc, err := plan.Parse("s.yaml", strings.NewReader(text), nemesis.Kinds())
	if err != nil {
		t.Fatal(err)
	}
	h := &history.History{}
	for _, node := range []string{"n1", "n2", "n3"} {
		h.Events = append(h.Events, history.Event{Identity: &history.Identity{Node: node}})
	}
	for i, nodes := range [][]string{{"n1", "n3"}, {"n2", "n4"}, {"n5"}, {"n1"}} {
		at := time.Duration(i) * 10 * time.Second
		h.Events = append(h.Events,
			history.Event{Time: at, Step: &history.Step{Plan: i + 1, Outcome: history.Begin, Nodes: nodes}},
			history.Event{Time: at, Step: &history.Step{Plan: i + 1, Parent: 1, Outcome: history.Begin, Nodes: []string{"n3"}}})
	}
	h.Events = append(h.Events, history.Event{Time: 40 * time.Second, Step: &history.Step{Plan: 5, Outcome: history.Skipped}})
	return &replay.Run{Scenario: sc, History: h}
}

func TestPinningReplacesRolesWithTheNodesThatHadThem(t *testing.T) {
	run := saved(t)
	pinned, changed := run.Pinned()
	want := "system: toy\nsteps:\n  - kill: [n1, n3]\n  - replace: n2\n  - clone: follower\n  - partition: halves\n  - pause: leader\n"
	if got := string(pinned.Marshal()); got != want || changed != 2 {
		t.Errorf("changed %d:\n%s", changed, got)
	}
	if !strings.Contains(string(run.Scenario.Marshal()), "kill: 2 followers") {
		t.Error("the saved plan was changed")
	}
}

func TestSuspectsAreTheStepInTheEvidenceAndThoseAtEitherEnd(t *testing.T) {
	if got := saved(t).Suspects(checkers.Finding{From: 15 * time.Second, To: time.Minute, Evidence: []int{0, 4, 99}}); !slices.Equal(got, []int{0, 1, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestARateLeavesOutRunsThatSayNothing(t *testing.T) {
	var rate replay.Rate
	for _, j := range []checkers.Judgement{
		{Verdict: checkers.Violation, Findings: []checkers.Finding{{Signature: "a"}}},
		{Verdict: checkers.Violation, Findings: []checkers.Finding{{Signature: "b"}}},
		{Verdict: checkers.Pass}, {Verdict: checkers.Error}, {Verdict: checkers.Inconclusive}, {},
	} {
		rate.Count(j, "a")
	}
	if rate.String() != "1 of 3" {
		t.Errorf("got %v", rate)
	}
}
