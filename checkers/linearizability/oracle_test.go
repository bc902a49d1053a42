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
)

var (
	histories = flag.Int("histories", 10000, "random histories for each comparison with Porcupine")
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
			op, v := input.(RegisterOp), state.(int32)
			if op.F == Write || op.F == CAS && op.Old == v || op.F == Read && op.Value == v {
				return true, op.Value
			}
			return op.Return == Never, v
		},
	}, list)
}

// randomOps plays clients against a true register, then spoils half of the
// histories. With no values given, each written one is unique.
func randomOps(seed uint64, values int32) []RegisterOp {
	rng := rand.New(rand.NewPCG(seed, uint64(values)))
	var (
		n, clients    = 2 + rng.IntN(17), 1 + rng.IntN(5)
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

func byLine(position int32) Event { return Event{Line: int(position) + 1} }

func show(ops []RegisterOp) string {
	var s strings.Builder
	for i, op := range ops {
		fmt.Fprintf(&s, "%d: %v %s failed=%v\n", i, op.Span, numbered(ops).text(op), op.Failed)
	}
	return s.String()
}

func TestZonesAgreeWithPorcupine(t *testing.T) {
	kinds := map[string]int{}
	for n := range uint64(*histories) {
		seed := *firstSeed + n
		ops := randomOps(seed, 0)
		c := newZones(ops).earliest(context.Background())
		if valid := oracle(ops); valid != (c == nil) {
			t.Fatalf("seed %d: Porcupine says valid=%v, zones say %+v\n%s", seed, valid, c, show(ops))
		}
		if c == nil {
			kinds["valid"]++
			continue
		}
		kinds[c.kind]++
		// The witness must suffice: nothing else need have completed.
		weak := slices.Clone(ops)
		for i := range weak {
			if !slices.Contains(c.witness(), int32(i)) && !weak[i].Failed {
				weak[i].Return = Never
			}
		}
		if f := c.explain(numbered(ops), byLine); newZones(weak).check(end) == nil || ops[c.culprit].F == Write {
			t.Fatalf("seed %d: the witness %+v does not show that %s\n%s", seed, c, f.Summary, show(ops))
		}
	}
	t.Log(kinds)
	if len(kinds) < 6 {
		t.Errorf("some kinds of history never came up: %v", kinds)
	}
}
