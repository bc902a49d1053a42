package set

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

func add(element int64, outcome history.Outcome) history.Op {
	return history.Op{F: history.Insert, Key: "s", Value: strconv.FormatInt(element, 10), Outcome: outcome}
}

func read(elements ...int64) history.Op {
	return history.Op{F: history.Read, Key: "s", Elements: elements}
}

func TestAnomalies(t *testing.T) {
	type ops = []history.Op
	for _, c := range []struct {
		name          string
		during, final ops
		want          string
	}{
		{"kept", ops{add(1, history.OK)}, ops{read(1)}, "held"},
		{"late", ops{add(1, history.OK), read()}, ops{read(1)}, "held"},
		{"timed out, either way", ops{add(1, history.Unknown), add(2, history.Unknown)}, ops{read(1)}, "held"},
		{"lands between final reads", ops{add(1, history.Unknown)}, ops{read(), read(1)}, "held"},
		{"lost", ops{add(1, history.OK)}, ops{read(), read()}, "set/lost-element"},
		{"seen and then lost", ops{add(1, history.Unknown), read(1)}, ops{read()}, "set/lost-element"},
		{"on some nodes only", ops{add(1, history.OK)}, ops{read(), read(1)}, "set/missing-element"},
		{"failed", ops{add(1, history.Fail)}, ops{read(1)}, "set/failed-add"},
		{"never added", nil, ops{read(1)}, "set/unexpected-element"},
		{"added afterwards", ops{read(1), add(1, history.OK)}, ops{read(1)}, "set/unexpected-element"},
		{"twice", ops{add(1, history.OK)}, ops{read(1, 1)}, "set/duplicate-element"},
		{"no final read", ops{add(1, history.OK), read(1)}, nil, "undecided"},
		{"added twice", ops{add(1, history.OK), add(1, history.OK)}, ops{read(1)}, "undecided"},
	} {
		// Another set, in good order, gives the run enough to pass on.
		s, other := &opstest.Story{Workload: Property}, history.Op{F: history.Read, Key: "other"}
		for e := range int64(10) {
			s.Do(history.Op{F: history.Insert, Key: other.Key, Value: strconv.FormatInt(e, 10)})
			other.Elements = append(other.Elements, e)
		}
		for _, op := range c.during {
			s.Do(op)
		}
		s.Log(history.Event{Phase: history.PhaseFinal})
		for _, op := range append(c.final, other) {
			s.Do(op)
		}
		if got := s.Outcome(t, Checker()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTheWitnessHasTheAddThoughAReadCameBackFirst(t *testing.T) {
	s := &opstest.Story{Workload: Property}
	end := s.Begin(add(1, history.OK))
	s.Do(read(1))
	end()
	s.Log(history.Event{Phase: history.PhaseFinal})
	s.Do(read())
	var got []string
	for _, op := range check(t.Context(), &s.History).Findings[0].Witness {
		got = append(got, op.Text)
	}
	if want := []string{"add 1", "read with 1", "final read without 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingHappened(t *testing.T) {
	if got := new(opstest.Story).Outcome(t, Checker()); got != "undecided" {
		t.Errorf("got %s", got)
	}
}

func TestRandomSetsAreBrokenJustWhenTheyLose(t *testing.T) {
	for seed := range uint64(200) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), &opstest.Story{Workload: Property}
		var held, acknowledged []int64
		for e := range int64(80) {
			outcome := []history.Outcome{history.OK, history.OK, history.Fail, history.Unknown}[rng.IntN(4)]
			end := s.Begin(add(e, outcome))
			if outcome == history.OK {
				acknowledged = append(acknowledged, e)
			}
			if outcome == history.OK || outcome == history.Unknown && rng.IntN(2) == 0 {
				held = append(held, e)
			}
			s.Do(read(held[:rng.IntN(len(held)+1)]...))
			end()
		}
		s.Log(history.Event{Phase: history.PhaseFinal})
		want := "held"
		if seed%2 == 1 {
			lost := acknowledged[rng.IntN(len(acknowledged))]
			held, want = slices.DeleteFunc(slices.Clone(held), func(e int64) bool { return e == lost }), "set/lost-element"
		}
		s.Do(read(held...))
		if got := s.Outcome(t, Checker()); got != want {
			t.Fatalf("seed %d: got %s, want %s", seed, got, want)
		}
	}
}
