package steps

import (
	"slices"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

func TestFold(t *testing.T) {
	h := &history.History{}
	for i, s := range []*history.Step{
		0: {ID: 1, Verb: "partition", Fault: true, Lasts: true, Outcome: history.Begin},
		1: {ID: 1, Verb: "partition", Fault: true, Lasts: true, Outcome: history.OK, Probe: "no packet passed"},
		2: {ID: 2, Verb: "heal", Undoes: 1, Outcome: history.Fail},
		3: {ID: 3, Verb: "heal", Undoes: 1, Outcome: history.OK},
		4: {ID: 4, Verb: "replace", Fault: true, Outcome: history.Begin},
		5: {ID: 5, Verb: "kill", Parent: 4, Fault: true, Lasts: true, Outcome: history.OK, Probe: "it exited"},
		6: {ID: 6, Verb: "partition", Fault: true, Lasts: true, Outcome: history.Skipped},
		7: nil, // the heal is complete
		8: {ID: 7, Verb: "pause", Fault: true, Lasts: true, Outcome: history.Fail},
	} {
		e := history.Event{Time: time.Duration(i), Step: s}
		if s == nil {
			e.Phase = history.PhaseSettle
		}
		h.Events = append(h.Events, e)
	}
	all := Fold(h)
	var until []time.Duration
	for _, s := range all {
		until = append(until, s.Until)
	}
	if want := []time.Duration{3, 2, 3, 8, 7, 6, 8}; !slices.Equal(until, want) {
		t.Errorf("the steps last until %d, want %d", until, want)
	}
	want := []Count{{Verb: "partition", Applied: 1, Probed: 1, Skipped: 1}, {Verb: "replace", Applied: 1, Probed: 1}, {Verb: "pause", Failed: 1}}
	if got := CountFaults(all); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
