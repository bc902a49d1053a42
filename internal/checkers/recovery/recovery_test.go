package recovery_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
)

const deadline, window = 10 * time.Second, 4 * time.Second

var nodes = []string{"n1", "n2"}

// story is a healed cluster whose clients read and write through both nodes, ten times a second.
type story struct {
	history.History
	now time.Duration
	// keyOf, if set, names the key of each tenth of a second.
	keyOf func(tenth int) string
}

func (s *story) key() string {
	if s.keyOf == nil {
		return ""
	}
	return s.keyOf(int(s.now / (100 * time.Millisecond)))
}

func healed(change func(*history.Header)) *story {
	s := &story{}
	s.Header = history.Header{
		Edition: history.Edition, Nodes: nodes, Workloads: []string{"w"}, Operations: map[string][]history.Func{"w": {history.Read, history.Write}},
		Rules: history.Rules{Deadline: deadline, Window: window},
	}
	if change != nil {
		change(&s.Header)
	}
	for i, node := range nodes {
		add := &history.Change{Action: history.Add, Node: node, Member: history.Member{Name: node}}
		s.log(history.Event{Step: &history.Step{ID: i + 1, Outcome: history.OK, Change: add}})
		s.log(history.Event{Identity: &history.Identity{Node: node, Name: node, Kind: node, Boot: 1}})
	}
	s.log(history.Event{Phase: history.PhaseSettle})
	return s
}

func (s *story) log(e history.Event) {
	e.Index, e.Time = len(s.Events), s.now
	s.Events = append(s.Events, e)
}

// load goes on until a time. The function may spoil the outcome of each operation.
func (s *story) load(until time.Duration, spoil func(op *history.Op, at time.Duration)) *story {
	for ; s.now < until; s.now += 100 * time.Millisecond {
		for _, node := range nodes {
			for _, f := range []history.Func{history.Read, history.Write} {
				call := history.Op{ID: int64(len(s.Events)), Workload: "w", Node: node, F: f, Key: s.key(), Outcome: history.Begin}
				end := call
				end.Outcome = history.OK
				spoil(&end, s.now)
				s.log(history.Event{Op: &call})
				s.log(history.Event{Op: &end})
			}
		}
	}
	return s
}

func (s *story) status(t *testing.T) string {
	s.log(history.Event{Phase: history.PhaseFinal})
	return s.judged(t)
}

func (s *story) judged(t *testing.T) string {
	r := recovery.Checker().Check(t.Context(), &s.History)
	if len(r.Properties) == 0 {
		return "left out"
	}
	return string(r.Properties[0].Status) + ": " + r.Properties[0].Detail
}

func writesFail(node string, from, to time.Duration) func(*history.Op, time.Duration) {
	return func(op *history.Op, at time.Duration) {
		if op.F == history.Write && op.Node == cmp.Or(node, op.Node) && from <= at && at < to {
			op.Outcome, op.Error = history.Fail, "no"
		}
	}
}

func TestOnlyAFailureThatLastsPastTheDeadlineIsAFinding(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	tenths := func(most int) time.Duration { return time.Duration(rng.IntN(most)) * 100 * time.Millisecond }
	for range 300 {
		end := time.Second + tenths(150)
		from, to, last := tenths(160), tenths(250), end-100*time.Millisecond
		lastFailure, want := min(last, to-100*time.Millisecond), checkers.Undecided
		switch {
		// Three successes in a row end a time of failures.
		case to <= last-200*time.Millisecond || from > last || from >= to:
			want = checkers.Held
		case lastFailure >= deadline && lastFailure-from >= window/2:
			want = checkers.Broken
		}
		if got := healed(nil).load(end, writesFail("n2", from, to)).status(t); !strings.HasPrefix(got, string(want)) {
			t.Fatalf("writes fail from %v to %v of %v: got %s, want %s", from, to, end, got, want)
		}
	}
}

func TestWhatIsNotHeldAgainstASystem(t *testing.T) {
	const end, never = deadline + window, time.Hour
	leaderWrites := func(h *history.Header) { h.Rules.LeaderWrites = true }
	stalled := healed(nil).load(end, writesFail("", 0, never))
	stalled.log(history.Event{Stall: &history.Stall{Length: end / 2}})
	for name, c := range map[string]struct {
		story *story
		want  string
	}{
		"a follower that takes no writes": {healed(leaderWrites).load(end, writesFail("n2", 0, never)), "held"},
		"but some node must":              {healed(leaderWrites).load(end, writesFail("", 0, never)), "broken"},
		"a node that takes no clients":    {healed(func(h *history.Header) { h.Clientless = []string{"n2"} }).load(end, writesFail("n2", 0, never)), "held"},
		"a history with no edition":       {healed(func(h *history.Header) { h.Edition = 0 }).load(end, writesFail("", 0, never)), "left out"},
		"stalls":                          {stalled, "undecided"},
		"an operation that the system lacks": {healed(nil).load(end, func(op *history.Op, _ time.Duration) {
			if op.F == history.Write {
				op.Outcome, op.Unsupported = history.Fail, true
			}
		}), "held: after the heal, w (read) succeeded"},
		"requests that the clients cancel": {healed(nil).load(end, func(op *history.Op, at time.Duration) {
			if at > time.Second {
				op.Outcome, op.Error = history.Unknown, recovery.Cancelled
			}
		}), "held"},
		"no operation at all": {healed(func(h *history.Header) { h.Operations = nil }), "undecided: no operation ever succeeded"},
	} {
		if got := c.story.status(t); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func wantStatus(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func keyFails(key string) func(*history.Op, time.Duration) {
	return func(op *history.Op, _ time.Duration) {
		if op.F == history.Write && op.Key == key {
			op.Outcome, op.Error = history.Fail, "no"
		}
	}
}

func TestAKeyThatFailsCountsWhileItIsInUse(t *testing.T) {
	cycling := healed(nil)
	cycling.keyOf = func(tenth int) string { return fmt.Sprint("k", tenth%8) }
	wantStatus(t, cycling.load(deadline+window, keyFails("k2")).status(t), "broken: clients of w still cannot write k2 through n1 and n2")

	for _, end := range []time.Duration{3 * time.Second, deadline + window} {
		moving := healed(nil)
		moving.keyOf = func(tenth int) string { return fmt.Sprint("k", tenth/10) }
		wantStatus(t, moving.load(end, keyFails("k0")).status(t), "held")
	}
}

func TestARareSuccessIsNoRecovery(t *testing.T) {
	oneIn := func(n time.Duration, fails bool) func(*history.Op, time.Duration) {
		return func(op *history.Op, at time.Duration) {
			if op.F == history.Write && (at%(n*100*time.Millisecond) == 0) == fails {
				op.Outcome, op.Error = history.Fail, "no"
			}
		}
	}
	const endsWithASuccess = deadline + window + 100*time.Millisecond
	wantStatus(t, healed(nil).load(endsWithASuccess, oneIn(10, false)).status(t), "broken: clients of w still cannot reliably write")
	wantStatus(t, healed(nil).load(deadline+window, oneIn(5, true)).status(t), "held")
}

func TestClientsMustSucceedAgainAfterTheJoin(t *testing.T) {
	const joined = 2 * time.Second
	after := func(length time.Duration, failing string) string {
		spoil := writesFail(failing, joined, time.Hour)
		s := healed(nil).load(joined, spoil)
		s.log(history.Event{Phase: history.PhaseFinal})
		s.log(history.Event{Phase: history.PhaseJoined})
		s.load(joined+length, spoil).log(history.Event{Phase: history.PhaseReread})
		return s.judged(t)
	}
	wantStatus(t, after(deadline+window, "n2"), "broken: clients of w still cannot write through n2, 13.9 s after the join")
	wantStatus(t, after(deadline-time.Second, "n2"), "undecided")
	const afterHeal = "held: after the heal, w (read, write) succeeded through each of n1 and n2"
	wantStatus(t, after(time.Second, "none"), afterHeal+", and after the join through n1 and n2")
	if got := after(0, "none"); got != afterHeal {
		t.Errorf("with no clients after the join, got %s", got)
	}
}
