package novelty

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
)

// killed is a try in which one node leads, and the other is killed and started again.
func killed(leader, victim string) Reach {
	start := func(node string, boot int) history.Event {
		return history.Event{Identity: &history.Identity{Node: node, Name: node, Boot: boot}}
	}
	view := func(node string, term uint64) history.Event {
		return history.Event{View: &history.View{Observer: node, Leader: leader, Term: term}}
	}
	kill := history.Step{ID: 1, Plan: 1, Verb: "kill", Effect: history.NodeDown, Nodes: []string{victim}, Fault: true, Lasts: true, Outcome: history.Begin}
	h := &history.History{Events: []history.Event{
		start(leader, 1), start(victim, 1), {Serve: &history.Serve{Node: leader}}, view(leader, 2), view(victim, 2),
		5: {Phase: history.PhaseFaults},
		6: {Step: &kill}, {Exit: &history.Exit{Node: victim}}, view(leader, 2),
		9: {Step: &history.Step{ID: 2, Verb: "heal", Undoes: 1, Outcome: history.Begin}}, start(victim, 2),
		{Step: &history.Step{ID: 2, Verb: "heal", Undoes: 1, Outcome: history.OK}}, view(victim, 1),
	}}
	for i := range h.Events {
		h.Events[i].Index = i
	}
	return Of(h, &try.Try{Lines: []string{"elected"}, Spans: []try.Span{
		{Node: leader, Event: 5, Functions: []string{"put"}},
		{Node: leader, Event: 6, Functions: []string{"put", "unreachable"}},
		{Node: victim, Event: 9, Restarted: true, Functions: []string{"replay"}},
	}})
}

func TestATryIsReadWithoutTheNamesOfItsNodes(t *testing.T) {
	r := killed("n1", "n2")
	if got, want := slices.Sorted(maps.Keys(r.Calls)), []string{"faults: leader", "heal of kill: follower as its target", "kill: leader"}; !slices.Equal(got, want) {
		t.Errorf("the contexts are %q, want %q", got, want)
	}
	for _, want := range []Feature{"l elected", "s down node-down; leader", "s follower lagging not-serving; leader"} {
		if !slices.Contains(r.Features, want) {
			t.Errorf("%q is not among %q", want, r.Features)
		}
	}
	want := []Point{{Function: "put", Role: Leader}, {Function: "replay", Step: 1, Heal: true, Role: Target}, {Function: "unreachable", Step: 1, Role: Leader}}
	if !slices.Equal(r.Points, want) {
		t.Errorf("the points are %v, want %v", r.Points, want)
	}
	var m Map
	firsts := m.Add(r).Features
	before := m.Rarity(firsts)
	if news := m.Add(killed("n3", "n1")); len(news.Features)+len(news.Elsewhere) > 0 || m.Rarity(firsts) != before/2 {
		t.Errorf("the same on other nodes gave the news %v, and took the rarity from %v to %v", news, before, m.Rarity(firsts))
	}
}

func TestAFullMapForgetsWhatWasReachedLeast(t *testing.T) {
	var m Map
	for i := range 70 {
		r := Reach{Features: []Feature{State.Of("common")}}
		for j := range 1000 {
			r.Features = append(r.Features, Line.Of(fmt.Sprint(i, " ", j)))
		}
		m.Add(r)
	}
	if len(m.Tries) > mostFeatures || m.Tries[State.Of("common")] != 70 {
		t.Errorf("the map has %d features, and counts the common one %d times", len(m.Tries), m.Tries[State.Of("common")])
	}
}
