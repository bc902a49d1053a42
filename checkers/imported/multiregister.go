package imported

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// A txn reads and writes several registers at once.
type txn struct {
	steps []txnStep
	value jepsen.Value
}

type txnStep struct {
	writes   bool
	register int32
	// value is numbered so that 0 is the initial one.
	value int32
}

// A state holds each register's value in this many bytes of a string.
const valueWidth = 4

func stepTxn(state string, t txn) (string, bool) {
	next := []byte(state)
	for _, s := range t.steps {
		cell := next[valueWidth*int(s.register):]
		if s.writes {
			binary.LittleEndian.PutUint32(cell, uint32(s.value))
		} else if binary.LittleEndian.Uint32(cell) != uint32(s.value) {
			return state, false
		}
	}
	return string(next), true
}

func judgeMultiRegisters(ctx context.Context, f *file, b linearizability.Budget) (checkers.Report, error) {
	initial, err := f.multiRegisterStart()
	if err != nil {
		return checkers.Report{}, err
	}
	var (
		objects           []linearizability.Object[txn]
		registers, values numbering
		t                 tally
	)
	values.number(f.History, initial)
	err = f.each(func(op operation) error {
		next := txn{value: op.value}
		err := f.eachStep(op, func(writes bool, register, value jepsen.Value) {
			t.add(op, writes, !writes)
			if writes || op.ok() {
				next.steps = append(next.steps, txnStep{writes, registers.number(f.History, register), values.number(f.History, value)})
			}
		})
		if o := at(&objects, op.key); !op.failed() {
			o.Ops = append(o.Ops, linearizability.Operation[txn]{Span: spanOf(op.Op), Op: next})
		}
		return err
	})
	if err != nil {
		return checkers.Report{}, err
	}
	for key := range objects {
		objects[key].Key = f.keyName(int32(key))
	}
	m := linearizability.Model[string, txn]{
		Init: string(make([]byte, valueWidth*len(registers.values))), Step: stepTxn,
		Describe: func(t txn) string { return "txn " + f.Brief(t.value) },
	}
	report := t.weigh(m.Check(ctx, objects, f.log, b))
	if !f.hasInitial {
		report.Notes = append(report.Notes, fmt.Sprintf("the registers are taken to start as %s; --initial sets another value", f.Brief(initial)))
	}
	return report, nil
}

// multiRegisterStart is 0, as in Knossos's own tests, unless a read found nil.
func (f *file) multiRegisterStart() (jepsen.Value, error) {
	if f.hasInitial {
		return f.initial, nil
	}
	readNil := false
	err := f.each(func(op operation) error {
		return f.eachStep(op, func(writes bool, _, value jepsen.Value) {
			readNil = readNil || op.ok() && !writes && value == jepsen.Nil
		})
	})
	if err != nil || readNil {
		return jepsen.Nil, err
	}
	return f.Parse("0")
}

func (f *file) eachStep(op operation, visit func(writes bool, register, value jepsen.Value)) error {
	steps, ok := f.Vector(op.value)
	if !ok {
		return badAt(op.from, "a txn needs a vector of steps, not %s", f.Brief(op.value))
	}
	for _, step := range steps {
		var name string
		parts, _ := f.Vector(step)
		if len(parts) == 3 {
			name, _ = f.Name(parts[0])
		}
		writes := name == "write" || name == "w"
		if !writes && name != "read" && name != "r" {
			return badAt(op.from, "a step of a txn must be [:read k v] or [:write k v], not %s", f.Brief(step))
		}
		visit(writes, parts[1], parts[2])
	}
	return nil
}
