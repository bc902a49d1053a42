package linearizability

import (
	"context"

	"github.com/anishathalye/porcupine"
)

// checkRepeated decides a register whose values repeat.
func checkRepeated(ctx context.Context, ops []RegisterOp, memory int64) (*conflict, error) {
	valid := func(horizon int32) (bool, error) {
		m := &meter{ctx: ctx, left: memory}
		var list []porcupine.Operation
		for _, op := range ops {
			if !op.doneBy(horizon) {
				if !op.writes() || op.Call > horizon {
					continue
				}
				op.Return = Never
			}
			list = append(list, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)})
		}
		ok := porcupine.CheckOperations(porcupine.Model{
			Init: func() any { return int32(0) },
			Step: func(state, input, _ any) (bool, any) {
				op := input.(RegisterOp)
				if op.F != Write && op.saw() != state.(int32) {
					return op.Return == Never && m.spend(len(list)/8+100), state
				}
				return m.spend(len(list)/8 + 100), op.Value
			},
		}, list)
		return ok, m.err
	}
	if ok, err := valid(end); ok || err != nil {
		return nil, err
	}
	good, bad := int32(-1), int32(end)
	for good+1 < bad {
		mid := good + (bad-good)/2
		if ok, err := valid(mid); ok || err != nil {
			good = mid
		} else {
			bad = mid
		}
	}
	c := &conflict{kind: noOrder, at: bad, rival: none, by: none, proof: none}
	for i, op := range ops {
		if op.doneBy(bad) && op.F != Write && op.Return >= ops[c.culprit].Call {
			c.culprit = int32(i)
		}
	}
	return c, nil
}
