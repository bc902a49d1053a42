// A workload, a Porcupine model, a checker and a fault of one's own, tried on etcd.
package extend_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/workloads"
)

func TestMain(m *testing.M) { sundertest.Main(m) }

// dice has all clients write and read small numbers on one key.
type dice struct{}

func (dice) Client(rng *rand.Rand) func(context.Context, *workloads.Session) {
	return func(ctx context.Context, s *workloads.Session) {
		if rng.IntN(2) == 0 {
			dice{}.Final(ctx, s)
			return
		}
		s.Do(ctx, history.Op{F: history.Write, Key: "die", Value: strconv.Itoa(1 + rng.IntN(6))}, func(ctx context.Context, op *history.Op) error {
			return s.Conn.(workloads.Register).Write(ctx, op.Key, op.Value)
		})
	}
}

func (dice) Final(ctx context.Context, s *workloads.Session) {
	s.Do(ctx, history.Op{F: history.Read, Key: "die"}, func(ctx context.Context, op *history.Op) (err error) {
		op.Value, err = s.Conn.(workloads.Register).Read(ctx, op.Key)
		return err
	})
}

var diceModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(history.Op)
		if op.F == history.Write {
			return true, op.Value
		}
		return op.Outcome != history.OK || op.Value == state, state
	},
	Equal: func(a, b any) bool { return a == b },
}

var diceWorkload = workloads.Workload{
	Name:       "dice",
	Properties: []string{linearizability.Property},
	Fits:       workloads.Has[workloads.Register],
	New:        func() workloads.Generator { return dice{} },
	Checker: func(b linearizability.Budget) checkers.Checker {
		return linearizability.Workload("dice", linearizability.FromPorcupine(diceModel), b)
	},
}

// litter leaves a stray file among the server's logs.
var litter = nemesis.Fault{
	Verb: "litter",
	Apply: func(ctx context.Context, v nemesis.Victim) error {
		return v.Node.WriteFile(ctx, path.Join(v.DataDir, "member/wal/stray"), []byte("not a log"), 0o600)
	},
	Undo: func(ctx context.Context, v nemesis.Victim) error {
		// Reading it first shows that the fault was there all along.
		stray := path.Join(v.DataDir, "member/wal/stray")
		if _, err := v.Node.ReadFile(ctx, stray); err != nil {
			return err
		}
		return v.Node.RemoveAll(ctx, stray)
	},
}

// noRestart holds that no server is started a second time.
func noRestart(_ context.Context, h *history.History) checkers.Report {
	report := checkers.Report{Properties: []checkers.Property{{Name: "no-restart", Status: checkers.Held}}}
	if i := slices.IndexFunc(h.Events, func(e history.Event) bool { return e.Identity != nil && e.Identity.Boot > 1 }); i >= 0 {
		e := h.Events[i]
		report.Properties[0].Status = checkers.Broken
		report.Findings = []checkers.Finding{{
			Property: "no-restart", Kind: "second-boot", Summary: e.Identity.Node + " was started again",
			Nodes: []string{e.Identity.Node}, From: e.Time, To: e.Time, Evidence: []int{i},
		}}
	}
	return report
}

func TestEverythingOfOnesOwn(t *testing.T) {
	r := sundertest.Run(t, `
system: etcd
workload: dice
rate: 30
steps:
  - litter: n1
  - {kill: n1, for: 1s}
expect: no-restart
`, harness.Options{
		Systems:   []systems.System{etcd.System()},
		Workloads: []workloads.Workload{diceWorkload},
		OwnFaults: []nemesis.Fault{litter},
		Checkers:  []harness.Checker{{Properties: []string{"no-restart"}, Checker: checkers.Func(noRestart)}},
	})
	// The kill breaks the checker's property on purpose, and nothing else may break.
	if len(r.Findings) != 1 || r.Findings[0].Signature != "etcd/no-restart/second-boot" {
		t.Errorf("the findings are %+v", r.Findings)
	}
	if !slices.ContainsFunc(r.Properties, func(p checkers.Property) bool { return p.Name == linearizability.Property && p.Status == checkers.Held }) {
		t.Errorf("the model was not checked: %+v", r.Properties)
	}
}

// A checker is a function of a history, so it can be tried without a cluster.
func Example_model() {
	h := &history.History{Header: history.Header{Workloads: []string{"dice"}}}
	for i, op := range []history.Op{{F: history.Write, Value: "3"}, {F: history.Write, Value: "5"}, {F: history.Read, Value: "3"}} {
		for _, outcome := range []history.Outcome{history.Begin, history.OK} {
			op.ID, op.Workload, op.Outcome = int64(i), "dice", outcome
			h.Events = append(h.Events, history.Event{Index: len(h.Events), Op: new(op)})
		}
	}
	fmt.Println(diceWorkload.Checker(linearizability.Budget{}).Check(context.Background(), h).Properties[0].Status)
	// Output: broken
}
