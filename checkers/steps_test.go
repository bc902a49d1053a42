package checkers_test

import (
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

func TestOnlyAPlanThatMaySkipPassesWithAStepThatDidNothing(t *testing.T) {
	held := standIn(checkers.Report{Properties: []checkers.Property{{Name: "p", Status: checkers.Held}}})
	applied := history.Event{Step: &history.Step{ID: 1, Plan: 1, Fault: true, Outcome: history.OK}}
	for name, steps := range map[string][]history.Step{
		"a skipped wait":        {{ID: 2, Plan: 2, Verb: "wait", Outcome: history.Skipped}},
		"a start that failed":   {{ID: 2, Plan: 2, Verb: "start", Outcome: history.Fail}},
		"a fault in doubt":      {{ID: 2, Plan: 2, Fault: true, Outcome: history.Unknown}},
		"a fault that met none": {{ID: 2, Plan: 2, Fault: true, Outcome: history.OK}, {ID: 3, Undoes: 2, Outcome: history.OK, Packets: &history.Packets{}}},
	} {
		events := []history.Event{applied}
		for _, s := range steps {
			events = append(events, history.Event{Step: &s})
		}
		events = append(events, history.Event{End: &history.End{}})
		for strict, want := range map[bool]checkers.Verdict{true: checkers.Inconclusive, false: checkers.Pass} {
			j := checkers.Judge(t.Context(), &history.History{Header: history.Header{Strict: strict}, Events: events}, held)
			if j.Verdict != want {
				t.Errorf("%s, strict %v: got %s for %q", name, strict, j.Verdict, j.Reasons)
			}
		}
		if !steps[0].Fault {
			continue
		}
		if j := checkers.Judge(t.Context(), &history.History{Events: events[1:]}, held); j.Verdict != checkers.Inconclusive {
			t.Errorf("%s, as the only fault: got %s", name, j.Verdict)
		}
	}
}
