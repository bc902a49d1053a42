package placement

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

func node(name, id string) history.Event {
	return history.Event{Identity: &history.Identity{Node: name, ID: id, Boot: 1}}
}

func submit(outcome history.Outcome) history.Event {
	return history.Event{Op: &history.Op{F: Submit, Key: "u1", Node: "n1", Outcome: outcome}}
}

func at(through, place string) history.Event {
	return history.Event{Op: &history.Op{F: Locate, Key: "u1", Node: through, Value: place, Outcome: history.OK}}
}

// second makes an operation one on another unit.
func second(e history.Event) history.Event {
	op := *e.Op
	op.Key = "u2"
	return history.Event{Op: &op}
}

func TestPlacement(t *testing.T) {
	type events = []history.Event
	accepted, final := submit(history.OK), history.Event{Phase: history.PhaseFinal}
	for name, c := range map[string]struct {
		events events
		status checkers.Status
		kind   string
		nodes  []string
	}{
		"one host":             {events{accepted, final, at("n1", "a"), at("n2", "a")}, checkers.Held, "", nil},
		"moved before the end": {events{accepted, at("n1", "b"), at("n2", ""), final, at("n1", "a")}, checkers.Held, "", nil},
		"assigned late":        {events{accepted, final, at("n1", Nowhere), at("n1", "a")}, checkers.Held, "", nil},
		"a refused clone":      {events{node("n3", "a"), accepted, final, at("n1", "a")}, checkers.Held, "", nil},
		"an admitted clone":    {events{node("n3", "a"), accepted, final, at("n3", "a"), at("n2", "a"), at("n1", "a")}, checkers.Broken, "assigned-twice", []string{"n1", "n3"}},
		"lost":                 {events{accepted, final, at("n1", ""), at("n2", "")}, checkers.Broken, "lost", []string{"n1", "n2"}},
		"never assigned":       {events{accepted, final, at("n1", Nowhere)}, checkers.Broken, "unassigned", []string{"n1"}},
		"on a dead node":       {events{accepted, {Exit: &history.Exit{Node: "n2", Boot: 1}}, final, at("n1", "b")}, checkers.Broken, "assigned-to-absent", []string{"n1"}},
		"on a silent node":     {events{accepted, final, at("n1", "b")}, checkers.Undecided, "", nil},
		"moving during reads":  {events{accepted, final, at("n1", "a"), at("n2", "b")}, checkers.Undecided, "", nil},
		"submitted after the join": {events{accepted, final, at("n2", "b"), {Phase: history.PhaseJoined}, second(accepted), {Phase: history.PhaseReread}, second(at("n1", "b"))},
			checkers.Held, "", nil},
		"no final reads":       {events{accepted, at("n1", "a")}, checkers.Undecided, "", nil},
		"nothing was accepted": {events{submit(history.Unknown), final, at("n1", "")}, checkers.Undecided, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history.History{Events: slices.Concat(events{node("n1", "a"), node("n2", "b")}, c.events)}
			r := Checker().Check(t.Context(), h)
			var found checkers.Finding
			if len(r.Findings) > 0 {
				found = r.Findings[0]
			}
			if r.Properties[0].Status != c.status || found.Kind != c.kind || !slices.Equal(found.Nodes, c.nodes) {
				t.Errorf("got %+v, want %s, of the kind %q on %v", r, c.status, c.kind, c.nodes)
			}
		})
	}
}
