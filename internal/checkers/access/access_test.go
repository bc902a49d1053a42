package access_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/access"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

func try(user, owner, found string) history.Op {
	return history.Op{F: history.TryWrite, Key: user, Value: owner, Found: found}
}

// healthy has enough evidence for a pass, in its closing phase. User a keeps its role.
func healthy() *opstest.Story {
	s := &opstest.Story{Workload: access.Workload}
	s.Do(history.Op{F: history.AddUser, Key: "a"})
	s.Log(history.Event{Phase: history.PhaseFinal})
	for range 10 {
		s.Do(try("a", "a", history.Allowed))
		s.Do(try("a", "b", history.Denied))
	}
	s.Log(history.Event{Phase: history.PhaseJoined})
	return s
}

func TestAnswers(t *testing.T) {
	revoke := func(outcome history.Outcome) history.Op {
		return history.Op{F: history.RevokeRole, Key: "a", Outcome: outcome}
	}
	allowed, denied := try("a", "a", history.Allowed), try("a", "a", history.Denied)
	for _, c := range []struct {
		name string
		then []history.Op
		// lagging is the outcome for a system whose members may lag.
		want, lagging string
	}{
		{"denied with a role", []history.Op{denied}, "access/wrongly-denied", "held"},
		{"denied after a revoke that failed", []history.Op{revoke(history.Fail), denied}, "access/wrongly-denied", "held"},
		{"allowed after a revoke", []history.Op{revoke(history.OK), allowed}, "access/allowed-after-revoke", "held"},
		{"allowed another's key", []history.Op{try("a", "b", history.Allowed)}, "access/never-granted", "access/never-granted"},
		{"a revoke timed out", []history.Op{revoke(history.Unknown), allowed, denied}, "held", "held"},
		{"the user was not added in this history", []history.Op{try("c", "c", history.Allowed), try("c", "c", history.Denied)}, "held", "held"},
	} {
		for lags, want := range map[bool]string{false: c.want, true: c.lagging} {
			s := healthy()
			s.Header.Rules.AccessLags = lags
			for _, op := range c.then {
				s.Do(op)
			}
			if got := s.Outcome(t, access.Checker()); got != want {
				t.Errorf("%s, with lag %v: got %s, want %s", c.name, lags, got, want)
			}
		}
	}
}

func TestAMemberThatLagsMustAgreeInTheEnd(t *testing.T) {
	s := healthy()
	s.Header.Rules.AccessLags = true
	s.Log(history.Event{Phase: history.PhaseReread})
	s.Do(try("a", "a", history.Denied))
	if got := s.Outcome(t, access.Checker()); got != "access/wrongly-denied" {
		t.Errorf("got %s", got)
	}
}

func TestARevokeMayTakeEffectAtAnyMomentOfItsCall(t *testing.T) {
	for seed := range uint64(100) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), healthy()
		var ends []func()
		tries := func(found string) {
			for range rng.IntN(4) {
				ends = append(ends, s.Begin(try("a", "a", found)))
				if rng.IntN(2) == 0 {
					ends[0]()
					ends = ends[1:]
				}
			}
		}
		tries(history.Allowed)
		revoked := s.Begin(history.Op{F: history.RevokeRole, Key: "a"})
		tries(history.Allowed)
		tries(history.Denied)
		revoked()
		tries(history.Denied)
		for _, end := range ends {
			end()
		}
		if got := s.Outcome(t, access.Checker()); got != "held" {
			t.Fatalf("seed %d: got %s", seed, got)
		}
	}
}
