package lock

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

func lease(name string, term time.Duration) history.Op {
	return history.Op{F: history.OpenLease, Lease: name, Term: term}
}

func under(f history.Func, lease string, revision int64) history.Op {
	return history.Op{F: f, Key: "l", Lease: lease, Revision: revision, Refused: revision == 0 && f != history.Release}
}

func acquire(lease string, revision int64) history.Op { return under(history.Acquire, lease, revision) }
func write(lease string, revision int64) history.Op   { return under(history.Write, lease, revision) }

func release(lease string, outcome history.Outcome) history.Op {
	op := under(history.Release, lease, 0)
	op.Outcome = outcome
	return op
}

func TestAnomalies(t *testing.T) {
	type ops = []history.Op
	for _, c := range []struct {
		name string
		term time.Duration
		ops  ops
		want string
	}{
		{"handed over", time.Hour, ops{write("a", 101), release("a", history.OK), acquire("b", 103), write("a", 0)}, "held"},
		{"a release that timed out", time.Hour, ops{release("a", history.Unknown), write("a", 101), acquire("b", 103)}, "held"},
		{"expired", time.Millisecond, ops{acquire("b", 103), write("a", 0)}, "held"},
		{"no term promised", 0, ops{acquire("b", 103)}, "held"},
		{"taken within the term", time.Hour, ops{acquire("b", 103), release("a", history.OK)}, "lock/two-holders"},
		{"not fenced", 0, ops{acquire("b", 103), write("a", 104)}, "lock/unfenced-write"},
		{"not fenced, on a fork", 0, ops{acquire("b", 103), write("a", 101)}, "lock/unfenced-write"},
		{"after its release", 0, ops{release("a", history.OK), write("a", 102)}, "lock/write-after-release"},
		{"a lower token", 0, ops{acquire("b", 99)}, "lock/token-order"},
		{"the same token", 0, ops{acquire("b", 100)}, "lock/token-order"},
		{"a lease from nowhere", 0, ops{acquire("c", 103)}, "undecided"},
	} {
		s := &opstest.Story{Workload: Property}
		for i := range int64(10) {
			name := fmt.Sprint(i)
			for _, op := range (ops{lease(name, time.Hour), acquire(name, 3*i+1), write(name, 3*i+2), release(name, history.OK)}) {
				s.Do(op)
			}
		}
		for _, op := range append(ops{lease("a", c.term), lease("b", c.term), acquire("a", 100)}, c.ops...) {
			s.Do(op)
		}
		if got := s.Outcome(t, Checker()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestNothingHappened(t *testing.T) {
	if got := new(opstest.Story).Outcome(t, Checker()); got != "undecided" {
		t.Errorf("got %s", got)
	}
}

// Requests take effect as they are called and return later, in any order. Leases
// expire at any time after their term, and odd seeds forget to fence writes off.
func TestRandomLocksAreBrokenJustWhenTheyDoNotFence(t *testing.T) {
	const term = 8
	type client struct {
		lease   string
		granted bool
		end     func()
	}
	for seed := range uint64(200) {
		var (
			rng, s   = rand.New(rand.NewPCG(seed, 0)), &opstest.Story{Workload: Property}
			clients  [4]client
			holder   string
			revision int64
			born     = map[string]int{}
		)
		for range 1500 {
			if len(s.Events) > born[holder]+term && rng.IntN(10) == 0 {
				holder = ""
			}
			revision++
			switch c := &clients[rng.IntN(len(clients))]; {
			case c.end != nil:
				c.end()
				c.end = nil
			case c.lease == "":
				c.lease = fmt.Sprint(revision)
				born[c.lease], c.end = len(s.Events), s.Begin(lease(c.lease, term*10*time.Millisecond))
			case !c.granted && holder == "":
				holder, c.granted, c.end = c.lease, true, s.Begin(acquire(c.lease, revision))
			case !c.granted:
				c.end = s.Begin(acquire(c.lease, 0))
			case rng.IntN(4) == 0:
				if holder == c.lease {
					holder = ""
				}
				*c = client{end: s.Begin(release(c.lease, history.OK))}
			case holder == c.lease || seed%2 == 1:
				c.end = s.Begin(write(c.lease, revision))
			default:
				c.end = s.Begin(write(c.lease, 0))
			}
		}
		if got, want := s.Outcome(t, Checker()), []string{"held", "lock/unfenced-write"}[seed%2]; got != want {
			t.Fatalf("seed %d: got %s, want %s", seed, got, want)
		}
	}
}
