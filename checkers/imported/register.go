package imported

import (
	"context"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
)

func judgeRegisters(ctx context.Context, f *file, b linearizability.Budget) (checkers.Report, error) {
	registers, t, err := f.registers(func(v jepsen.Value) jepsen.Value { return v })
	if err != nil {
		return checkers.Report{}, err
	}
	return t.weigh(linearizability.CheckRegisters(ctx, registers, f.log, b)), nil
}

// registers splits the file by key. Values that same maps to one count as equal.
func (f *file) registers(same func(jepsen.Value) jepsen.Value) ([]linearizability.Register, tally, error) {
	var (
		registers []linearizability.Register
		values    []numbering
		t         tally
	)
	err := f.each(func(op operation) error {
		r, n := at(&registers, op.key), at(&values, op.key)
		if len(n.values) == 0 {
			n.number(f.History, f.initial)
			if !f.independent && op.Key == jepsen.Nil {
				r.Ops = make([]linearizability.RegisterOp, 0, f.Len())
			}
		}
		next := linearizability.RegisterOp{Span: spanOf(op.Op), F: linearizability.Write, Failed: op.failed()}
		if op.reads() {
			next.F = linearizability.Read
		} else if op.f == "cas" {
			pair, _ := f.Vector(op.value)
			if len(pair) != 2 {
				return badAt(op.from, "a cas needs [old new], not %s", f.Brief(op.value))
			}
			next.F, next.Old, op.value = linearizability.CAS, n.number(f.History, pair[0]), pair[1]
		}
		next.Value = n.number(f.History, same(op.value))
		r.Ops = append(r.Ops, next)
		t.add(op, next.F != linearizability.Read, next.F != linearizability.Write)
		return nil
	})
	for key := range registers {
		names := values[key].values
		registers[key].Key = f.keyName(int32(key))
		registers[key].Name = func(v int32) string { return f.Brief(names[v]) }
	}
	return registers, t, err
}

// judgeMutexes takes a lock as a register of two values, which gets it the
// search that copes with time-outs.
func judgeMutexes(ctx context.Context, f *file, b linearizability.Budget) (checkers.Report, error) {
	var locks []linearizability.Register
	err := f.each(func(op operation) error {
		next := linearizability.RegisterOp{Span: spanOf(op.Op), F: linearizability.CAS, Failed: op.failed(), Value: 1}
		if op.f == "release" {
			next.Old, next.Value = 1, 0
		}
		lock := at(&locks, op.key)
		if lock.Ops == nil {
			lock.Key, lock.Lock = f.keyName(op.key), true
		}
		lock.Ops = append(lock.Ops, next)
		return nil
	})
	if err != nil {
		return checkers.Report{}, err
	}
	return linearizability.CheckRegisters(ctx, locks, f.log, b), nil
}
