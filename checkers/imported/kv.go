package imported

import (
	"context"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// A kvOp gets, puts or appends to the string of one key.
type kvOp struct {
	f, text string
	value   jepsen.Value
	// got lists, sorted, every string that a get on this key returned.
	got *[]string
}

// A kvState is a string, told as the start of one that was got: got[index][:length].
// All strings that no get starts with are one state, since only a put can make
// them matter again. Otherwise every order of n appends would be a state.
type kvState struct{ index, length int }

var neverGot = kvState{length: -1}

func (op kvOp) state(s string) kvState {
	i, _ := slices.BinarySearch(*op.got, s)
	if i == len(*op.got) || !strings.HasPrefix((*op.got)[i], s) {
		return neverGot
	}
	return kvState{i, len(s)}
}

func kvStep(s kvState, op kvOp) (kvState, bool) {
	switch {
	case op.f == "put":
		return op.state(op.text), true
	case s == neverGot || len(*op.got) == 0:
		return neverGot, op.f == "append"
	}
	held := (*op.got)[s.index]
	switch {
	case op.f == "get":
		return s, held[:s.length] == op.text
	case strings.HasPrefix(held[s.length:], op.text):
		return kvState{s.index, s.length + len(op.text)}, true
	default:
		return op.state(held[:s.length] + op.text), true
	}
}

func judgeKV(ctx context.Context, f *file, b linearizability.Budget) (checkers.Report, error) {
	appends := false
	for op := range f.Ops() {
		name, _ := f.Name(op.F)
		appends = appends || name == "append"
	}
	if !appends {
		registers, t, err := f.registers(func(v jepsen.Value) jepsen.Value {
			if text, ok := f.Name(v); ok && text == "" {
				return jepsen.Nil
			}
			return v
		})
		if err != nil {
			return checkers.Report{}, err
		}
		return t.weigh(linearizability.CheckRegisters(ctx, registers, f.log, b)), nil
	}

	var (
		objects []linearizability.Object[kvOp]
		got     []*[]string
		t       tally
	)
	err := f.each(func(op operation) error {
		text, ok := f.Name(op.value)
		if !ok && op.value != jepsen.Nil {
			return badAt(op.from, "where there are appends, a value must be a string, not %s", f.Brief(op.value))
		}
		o, results := at(&objects, op.key), at(&got, op.key)
		if *results == nil {
			o.Key, *results = f.keyName(op.key), new([]string)
		}
		if op.reads() {
			**results = append(**results, text)
		}
		if !op.failed() {
			o.Ops = append(o.Ops, linearizability.Operation[kvOp]{Span: spanOf(op.Op), Op: kvOp{op.f, text, op.value, *results}})
		}
		t.add(op, !op.reads(), op.reads())
		return nil
	})
	if err != nil {
		return checkers.Report{}, err
	}
	for _, results := range got {
		if results != nil {
			slices.Sort(*results)
		}
	}
	m := linearizability.Model[kvState, kvOp]{Step: kvStep, Describe: func(op kvOp) string { return op.f + " " + f.Brief(op.value) }}
	return t.weigh(m.Check(ctx, objects, f.log, b)), nil
}
