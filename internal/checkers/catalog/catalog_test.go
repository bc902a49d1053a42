package catalog_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/catalog"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

// period is the agents' time between two syncs, and 20 events long.
const period = 200 * time.Millisecond

// parts reads a listing such as "n1/a=1 n1/b=2".
func parts(listing string) (all []history.Part) {
	for entry := range strings.FieldsSeq(listing) {
		key, state, _ := strings.Cut(entry, "=")
		all = append(all, history.Part{F: history.Read, Key: key, Value: state})
	}
	return all
}

func read(index int64, listing string) history.Op {
	return history.Op{F: history.ReadCatalog, Revision: index, Parts: parts(listing)}
}

// closing is a run up to its closing read of the agent n1. The agent n2 runs too.
func closing(held string) *opstest.Story {
	s := &opstest.Story{Workload: catalog.Workload}
	s.Header.Rules.Deadline = period / 2
	s.Log(history.Event{Identity: &history.Identity{Node: "n2", Name: "n2"}})
	for range 10 {
		s.Do(history.Op{F: history.Register})
	}
	s.Log(history.Event{Phase: history.PhaseSettle})
	s.Log(history.Event{Phase: history.PhaseFinal})
	s.Do(history.Op{F: history.ReadAgent, Value: "n1", Term: period, Parts: parts(held)})
	return s
}

func TestTheLastReadIsComparedWithTheAgents(t *testing.T) {
	for _, c := range []struct {
		listed string
		reads  int
		want   string
	}{
		{"n1/a=1", 1, "held"},
		{"n1/a=1", 0, "undecided"},
		{"", 5, "undecided"},
		{"", 11, "catalog/missing"},
		{"n1/a=2", 11, "catalog/out-of-date"},
		{"n1/a=1 n1/b=1", 11, "catalog/ghost"},
		{"n1/a=1 n3/a=1", 11, "catalog/ghost"},
		{"n1/a=1 n2/a=1", 11, "undecided"},
	} {
		s := closing("n1/a=1")
		for range c.reads {
			s.Do(read(1, c.listed))
		}
		if got := s.Outcome(t, catalog.Checker()); got != c.want {
			t.Errorf("%d reads of %q: got %s, want %s", c.reads, c.listed, got, c.want)
		}
	}
}

func TestOnlyARemovedAgentThatRunsNeedNotBeRead(t *testing.T) {
	for _, c := range []struct {
		last  history.Action
		exits bool
		want  string
	}{
		{history.Add, false, "undecided"},
		{history.Remove, false, "held"},
		{history.Remove, true, "catalog/ghost"},
	} {
		s := closing("n1/a=1")
		for i, action := range []history.Action{history.Add, c.last} {
			s.Log(history.Event{Step: &history.Step{ID: i + 1, Outcome: history.OK, Change: &history.Change{Action: action, Node: "n2"}}})
		}
		if c.exits {
			s.Log(history.Event{Exit: &history.Exit{Node: "n2"}})
		}
		for range 11 {
			s.Do(read(1, "n1/a=1 n2/a=1"))
		}
		if got := s.Outcome(t, catalog.Checker()); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAMatchAfterTheJoinHidesNoEarlierGhost(t *testing.T) {
	s := closing("")
	for range 11 {
		s.Do(read(1, "n1/a=1"))
	}
	s.Log(history.Event{Phase: history.PhaseJoined})
	s.Log(history.Event{Phase: history.PhaseReread})
	s.Do(history.Op{F: history.ReadAgent, Value: "n1", Term: period})
	s.Do(read(2, ""))
	if got := s.Outcome(t, catalog.Checker()); got != "catalog/ghost" {
		t.Errorf("got %s", got)
	}
}

func TestACatalogMayLagButEachIndexHasOneListing(t *testing.T) {
	for seed := range uint64(100) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), closing("n1/a=9")
		var index int64
		for range 1 + rng.IntN(30) {
			index = rng.Int64N(9)
			s.Do(read(index, "n1/a="+strconv.FormatInt(index, 10)))
		}
		s.Do(read(9, "n1/a=9"))
		if got := s.Outcome(t, catalog.Checker()); got != "held" {
			t.Fatalf("seed %d: got %s", seed, got)
		}
		s.Do(read(index, "n1/a=9"))
		if got := s.Outcome(t, catalog.Checker()); got != "catalog/index-unchanged" {
			t.Fatalf("seed %d, with an old index: got %s", seed, got)
		}
	}
}
