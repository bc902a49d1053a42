package recovery_test

import (
	"cmp"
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
				call := history.Op{ID: int64(len(s.Events)), Workload: "w", Node: node, F: f, Outcome: history.Begin}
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
		want := checkers.Undecided
		switch {
		case to <= last || from > last:
			want = checkers.Held
		case last >= deadline && last-from >= window/2:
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
		"no operation at all": {healed(func(h *history.Header) { h.Operations = nil }), "undecided: no operation ever succeeded"},
	} {
		if got := c.story.status(t); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
