package linearizability

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/checkers"
)

var (
	histories = flag.Int("histories", 5000, "random histories for each comparison with Porcupine")
	firstSeed = flag.Uint64("seed", 0, "seed of the first random history")
)

// oracle is Porcupine with the plainest model of a register.
func oracle(ops []RegisterOp) bool {
	var list []porcupine.Operation
	for _, op := range ops {
		if !op.Failed {
			list = append(list, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)})
		}
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return int32(0) },
		Step: func(state, input, _ any) (bool, any) {
			op := input.(RegisterOp)
			if next, ok := registerModel.Step(state.(int32), op); ok {
				return true, next
			}
			return op.Return == Never, state
		},
	}, list)
}

// suffices reports whether a history stays impossible when every operation
// outside the witness may also not have happened.
func suffices(ops []RegisterOp, witness []int) bool {
	var list []porcupine.Operation
	for _, op := range ops {
		if slices.Contains(witness, int(op.Call)) && !op.Failed || op.writes() && int(op.Call) < slices.Max(witness) {
			list = append(list, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)})
		}
	}
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{int32(0)} },
		Step: func(state, input, _ any) (states []any) {
			op := input.(RegisterOp)
			if next, ok := registerModel.Step(state.(int32), op); ok {
				states = append(states, next)
			}
			if op.Return == Never || !slices.Contains(witness, int(op.Call)) {
				states = append(states, state)
			}
			return states
		},
	}
	return !porcupine.CheckOperations(model.ToModel(), list)
}

var registerModel = Model[int32, RegisterOp]{
	Step: func(v int32, op RegisterOp) (int32, bool) {
		return op.Value, op.F == Write || op.F == CAS && op.Old == v || op.F == Read && op.Value == v
	},
	Describe: numbered(nil).text,
}

// randomOps plays clients against a true register, then spoils half of the
// histories. With no values given, each written one is unique.
func randomOps(seed uint64, values int32) []RegisterOp {
	rng := rand.New(rand.NewPCG(seed, uint64(values)))
	return play(rng, 2+rng.IntN(23), 1+rng.IntN(6), values)
}

func play(rng *rand.Rand, n, clients int, values int32) []RegisterOp {
	var (
		timeouts      = []float64{0, 0.1, 0.35}[rng.IntN(3)]
		ops           []RegisterOp
		waiting, open []int
		state, fresh  int32
		position      int32
		anyValue      = func() int32 { return rng.Int32N(max(values, fresh+2)) }
		take          = func(from *[]int) int {
			i := rng.IntN(len(*from))
			v := (*from)[i]
			*from = slices.Delete(*from, i, i+1)
			return v
		}
	)
	for len(ops) < n || len(open) > 0 {
		switch action := rng.IntN(3); {
		case action == 0 && len(ops) < n && len(open) < clients:
			op := RegisterOp{Span: Span{position, Never}, F: Func(rng.IntN(3))}
			if op.F != Read && values == 0 {
				fresh++
				op.Value = fresh
			} else if op.F != Read {
				op.Value = anyValue()
			}
			if op.F == CAS {
				op.Old = []int32{state, state, max(0, fresh-1), anyValue()}[rng.IntN(4)]
			}
			waiting, open, ops = append(waiting, len(ops)), append(open, len(ops)), append(ops, op)
		case action == 1 && len(waiting) > 0:
			switch op := &ops[take(&waiting)]; {
			case op.F == Read:
				op.Value = state
			case op.F == Write || op.Old == state:
				state = op.Value
			default:
				op.Failed = true
			}
		case action == 2 && len(open) > 0:
			switch i := take(&open); {
			case rng.Float64() < timeouts:
				ops[i].Failed = false
			case slices.Contains(waiting, i):
				open = append(open, i)
			default:
				ops[i].Return = position
			}
		}
		position++
	}
	for range rng.IntN(2) * (1 + rng.IntN(3)) {
		switch op := &ops[rng.IntN(n)]; {
		case op.F == Read:
			op.Value = anyValue()
		case op.F == CAS && rng.IntN(2) == 0:
			op.Old = anyValue()
		case op.Return != Never:
			op.Failed = !op.Failed
		}
	}
	return ops
}

func numbered(ops []RegisterOp) Register {
	return Register{Ops: ops, Name: func(v int32) string { return fmt.Sprint(v) }}
}

func byLine(position int32) Event { return Event{Place: fmt.Sprint("line ", position)} }

func show(ops []RegisterOp) string {
	var s strings.Builder
	for i, op := range ops {
		fmt.Fprintf(&s, "%d: %v %s failed=%v\n", i, op.Span, numbered(ops).text(op), op.Failed)
	}
	return s.String()
}

// agree compares an engine with the oracle, and checks each witness too.
func agree(t *testing.T, values func(seed uint64) int32, wantKinds int, check func([]RegisterOp) checkers.Report) {
	t.Helper()
	kinds, largest := map[string]int{}, 0
	for n := range uint64(*histories) {
		seed := *firstSeed + n
		ops := randomOps(seed, values(seed))
		report := check(ops)
		want := map[bool]checkers.Status{true: checkers.Held, false: checkers.Broken}[oracle(ops)]
		if report.Properties[0].Status != want {
			t.Fatalf("-seed %d: Porcupine says %s, but got %+v\n%s", seed, want, report, show(ops))
		}
		if want == checkers.Held {
			kinds["valid"]++
			continue
		}
		f := report.Findings[0]
		kinds[f.Kind]++
		largest = max(largest, len(f.Witness))
		if !suffices(ops, f.Evidence) {
			t.Fatalf("-seed %d: the events %v do not show that %s\n%s", seed, f.Evidence, f.Summary, show(ops))
		}
	}
	t.Logf("%v; the largest witness has %d operations", kinds, largest)
	if len(kinds) < wantKinds && *histories >= 1000 {
		t.Errorf("some kinds of history never came up: %v", kinds)
	}
}

func checkOps(ops []RegisterOp) checkers.Report {
	return CheckRegisters(context.Background(), []Register{numbered(ops)}, byLine, Budget{})
}

func TestZonesAgreeWithPorcupine(t *testing.T) {
	agree(t, func(uint64) int32 { return 0 }, 6, func(ops []RegisterOp) checkers.Report {
		if newZones(ops) == nil {
			t.Fatalf("the values are not unique:\n%s", show(ops))
		}
		return checkOps(ops)
	})
}

func TestSearchAgreesWithPorcupine(t *testing.T) {
	agree(t, func(seed uint64) int32 { return []int32{2, 3, 3, 5, 0}[seed%5] }, 7, func(ops []RegisterOp) checkers.Report {
		return checkKeys(context.Background(), 1, len(ops), Budget{}, func(ctx context.Context, _ int, memory int64) (*breach, error) {
			c, err := checkRepeated(ctx, ops, memory)
			return c.breach(numbered(ops), byLine), err
		})
	})
}

// Small histories seldom come to the pass that counts every effect, so it is tried alone.
func TestExactPassAgreesWithPorcupine(t *testing.T) {
	for n := range uint64(*histories) {
		seed := *firstSeed + n
		ops := randomOps(seed, int32(2+seed%3))
		line := newTimeline(ops)
		s := newSearch(line, nil, slices.Repeat([]bool{true}, len(line.effects)), thrift, &meter{ctx: context.Background(), left: 1 << 30})
		if s.run(); (s.final != nil) != oracle(ops) {
			t.Fatalf("-seed %d: Porcupine says valid=%v\n%s", seed, oracle(ops), show(ops))
		}
	}
}

func TestModelAgreesWithPorcupine(t *testing.T) {
	agree(t, func(seed uint64) int32 { return int32(seed % 4) }, 2, func(ops []RegisterOp) checkers.Report {
		return registerModel.Check(context.Background(), objectOf(ops), byLine, Budget{})
	})
}

func objectOf(ops []RegisterOp) []Object[RegisterOp] {
	var o Object[RegisterOp]
	for _, op := range ops {
		if !op.Failed {
			o.Ops = append(o.Ops, Operation[RegisterOp]{op.Span, op})
		}
	}
	return []Object[RegisterOp]{o}
}

// Porcupine cannot judge histories this long, so the two methods check each other.
func TestSearchAgreesWithZonesOnLongHistories(t *testing.T) {
	invalid := 0
	for seed := range uint64(200) {
		ops := play(rand.New(rand.NewPCG(seed, 0)), 400, 10, 0)
		c, err := checkRepeated(t.Context(), ops, 1<<30)
		if want := newZones(ops).earliest(t.Context()); err != nil || (c == nil) != (want == nil) {
			t.Fatalf("seed %d: the search says %+v, %v, and zones say %+v", seed, c, err, want)
		}
		if c != nil {
			invalid++
		}
	}
	if invalid < 20 || invalid > 180 {
		t.Errorf("%d of 200 histories are invalid, which tests only one side", invalid)
	}
}

// Reads that span everything push the other operations past the first 64 slots.
func TestSearchAgreesWithPorcupineBeyondOneWord(t *testing.T) {
	const idle = 62
	for seed := range uint64(1000) {
		ops := randomOps(seed, 3)
		var wide []RegisterOp
		for i := range int32(idle) {
			wide = append(wide, RegisterOp{Span: Span{i, 1<<20 + i}})
		}
		for _, op := range ops {
			if op.Call += idle; op.Return != Never {
				op.Return += idle
			}
			wide = append(wide, op)
		}
		if c, err := checkRepeated(t.Context(), wide, 1<<30); err != nil || (c == nil) != oracle(ops) {
			t.Fatalf("seed %d: got %+v, %v\n%s", seed, c, err, show(ops))
		}
	}
}
