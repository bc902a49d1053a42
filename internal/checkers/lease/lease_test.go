package lease_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/lease"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

// term is 40 events long.
const term = 400 * time.Millisecond

type story struct{ opstest.Story }

func (s *story) now() time.Duration { return time.Duration(len(s.Events)) * 10 * time.Millisecond }

func (s *story) wait(d time.Duration) {
	for end := s.now() + d; s.now() < end; {
		s.Log(history.Event{Serve: &history.Serve{}})
	}
}

func (s *story) open(name string) {
	s.Do(history.Op{F: history.OpenLease, Lease: name, Term: term})
	s.Do(history.Op{F: history.Attach, Lease: name})
}

func (s *story) alive(name string) { s.Do(history.Op{F: history.Read, Lease: name, Value: name}) }
func (s *story) gone(name string)  { s.Do(history.Op{F: history.Read, Lease: name}) }
func (s *story) renew(name string) { s.Do(history.Op{F: history.Renew, Lease: name}) }

// keep renews a lease after each of the pauses.
func (s *story) keep(name string, pauses ...time.Duration) {
	for _, d := range pauses {
		s.wait(d)
		s.alive(name)
		s.renew(name)
	}
}

// healthy has enough evidence for a pass.
func healthy() *story {
	s := &story{opstest.Story{Workload: lease.Property}}
	s.Header.Rules = history.Rules{Deadline: time.Second, Patience: 100 * time.Millisecond}
	for i := range 10 {
		name := strconv.Itoa(i)
		s.open(name)
		s.keep(name, term/2, term/2, term/2)
		s.wait(term)
		s.gone(name)
	}
	return s
}

func (s *story) linger(d time.Duration, meanwhile ...history.Event) {
	s.Log(history.Event{Phase: history.PhaseSettle})
	s.Log(history.Event{Phase: history.PhaseFinal})
	s.wait(d)
	for _, e := range meanwhile {
		s.Log(e)
	}
	s.alive("a")
}

func TestWhatFollowsAGrant(t *testing.T) {
	for _, c := range []struct {
		name, want string
		then       func(*story)
	}{
		{"gone within the first term", "lease/revoked-early", func(s *story) { s.gone("a") }},
		{"gone within a later term", "lease/revoked-early", func(s *story) { s.keep("a", term/2, term/2, term/2); s.gone("a") }},
		{"gone before its key is attached", "lease/revoked-early", func(s *story) {
			s.Do(history.Op{F: history.OpenLease, Lease: "b", Term: term})
			s.Do(history.Op{F: history.Attach, Lease: "b", Refused: true})
		}},
		{"renewed too late", "held", func(s *story) { s.keep("a", term); s.gone("a") }},
		{"renewed by a leader that was deposed after the read", "held", func(s *story) {
			s.alive("a")
			s.wait(term / 2)
			s.renew("a")
			s.wait(term / 2)
			s.gone("a")
		}},
		{"a renewal is refused, and the key stays", "held", func(s *story) { s.Do(history.Op{F: history.Renew, Lease: "a", Refused: true}); s.alive("a") }},
		{"a slow read ends after the term", "held", func(s *story) {
			end := s.Begin(history.Op{F: history.Read, Lease: "a"})
			s.wait(term)
			end()
		}},
		{"the grant is not in the history", "held", func(s *story) { s.gone("b"); s.alive("b") }},
		{"the key returns", "lease/key-returned", func(s *story) { s.wait(term); s.gone("a"); s.alive("a") }},
		{"the key stays", "lease/never-expired", func(s *story) { s.linger(lease.Grace * term) }},
		{"the key is looked for too soon", "undecided", func(s *story) { s.linger(2 * term) }},
		{"the key stays through a stall", "undecided", func(s *story) {
			s.linger(lease.Grace*term, history.Event{Stall: &history.Stall{Length: term}})
		}},
	} {
		s := healthy()
		s.open("a")
		c.then(s)
		if got := s.Outcome(t, lease.Checker()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestARunShorterThanATermIsUndecided(t *testing.T) {
	s := &story{opstest.Story{Workload: lease.Property}}
	for i := range 10 {
		name := strconv.Itoa(i)
		s.open(name)
		s.keep(name, 0)
		s.wait(term)
		s.gone(name)
	}
	if got := s.Outcome(t, lease.Checker()); got != "undecided" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAStoreThatCutsTermsShortIsCaught(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		for granted, want := range map[time.Duration]string{term: "held", 2 * term: "held", term / 4: "lease/revoked-early"} {
			s := healthy()
			expiry := s.now() + granted
			s.open("a")
			for s.wait(term / 8); s.now() < expiry; s.wait(time.Duration(rng.Int64N(int64(granted / 4)))) {
				s.alive("a")
				if s.now() < expiry && rng.IntN(3) == 0 {
					expiry = s.now() + granted
					s.renew("a")
				}
			}
			s.gone("a")
			if got := s.Outcome(t, lease.Checker()); got != want {
				t.Fatalf("seed %d, terms of %v: got %s, want %s", seed, granted, got, want)
			}
		}
	}
}
