package imported

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// The values of Options.Keys.
const (
	independentKeys = "independent"
	singleKey       = "single"
)

// A file is a history, and what has been settled about how to take it.
type file struct {
	*jepsen.History
	options     Options
	model       model
	independent bool
	keys        numbering
	// initial is what registers start with, if the user said so.
	initial    jepsen.Value
	hasInitial bool
	// crowded means that events share lines, which then cannot tell them apart.
	crowded bool
	events  map[int32]linearizability.Event
}

func newFile(h *jepsen.History, o Options) (*file, error) {
	f := &file{History: h, options: o, independent: o.Keys == independentKeys, events: map[int32]linearizability.Event{}}
	var line int32
	for op := range h.Ops() {
		f.crowded, line = f.crowded || op.Call.Line == line || op.Call.Line == op.Return.Line, op.Call.Line
	}
	if err := f.chooseModel(); err != nil {
		return nil, err
	}
	if err := f.model.checkOptions(o); err != nil {
		return nil, err
	}
	if f.independent && f.model.takes&takesKeys == 0 {
		return nil, fmt.Errorf("the model %s takes no independent keys", f.model.name)
	}
	f.hasInitial = o.Initial != ""
	if !f.hasInitial {
		return f, nil
	}
	var err error
	f.initial, err = h.Parse(o.Initial)
	if err != nil {
		return nil, fmt.Errorf("the initial value: %w", err)
	}
	return f, nil
}

// chooseModel settles the model and the use of keys, each of which helps to infer the other.
func (f *file) chooseModel() (err error) {
	name := f.options.Model
	if name == "" {
		name, err = f.inferTransactions()
		if err != nil {
			return err
		}
	}
	// The error is for the empty name: any other has been validated.
	if known, err := modelNamed(name); err == nil && known.takes&takesKeys == 0 {
		f.model = known
		return nil
	}
	if f.options.Keys == "" {
		f.independent, err = f.detectKeys(name)
		if err != nil {
			return err
		}
	}
	if name == "" {
		name, err = f.infer()
		if err != nil {
			return err
		}
	}
	f.model, err = modelNamed(name)
	return err
}

// detectKeys looks for an invocation that only makes sense as [key value]. A
// write of [1 2] does not count, since a register may hold a vector.
func (f *file) detectKeys(model string) (independent bool, err error) {
	var writesPairs, writesOthers bool
	for op := range f.Ops() {
		name, _ := f.Name(op.F)
		pair, _ := f.Vector(op.In)
		if op.Key != jepsen.Nil {
			return false, nil
		}
		if len(pair) != 2 {
			writesOthers = writesOthers || name == "write" || name == "cas" || name == "add"
			continue
		}
		switch name {
		case "write":
			writesPairs = true
		case "add":
			independent, writesPairs = model == "counter", true
		case "put", "append":
			independent = true
		case "cas", "txn":
			_, nested := f.Vector(pair[1])
			independent = nested && !pair[0].IsCollection() && pair[0] != jepsen.Nil
			writesOthers = true
		default:
			independent = pair[1] == jepsen.Nil
		}
		if independent {
			return true, nil
		}
	}
	if writesPairs && !writesOthers {
		return false, errors.New("every write is a pair, which may be a key and a value, or one value: say which with --keys independent or --keys single")
	}
	return false, nil
}

// An operation is a jepsen.Op with its key and value worked out.
type operation struct {
	*jepsen.Op
	f string
	// key is numbered densely, in order of appearance.
	key int32
	// value is what was read, or else what was asked for. from is its event.
	value jepsen.Value
	from  jepsen.Event
}

func (op operation) ok() bool     { return op.Outcome() == history.OK }
func (op operation) failed() bool { return op.Outcome() == history.Fail }
func (op operation) reads() bool  { return op.f == "read" || op.f == "get" }

func spanOf(op *jepsen.Op) linearizability.Span {
	if op.Outcome() == history.Unknown {
		return linearizability.Span{Call: op.Call.Position, Return: linearizability.Never}
	}
	return linearizability.Span{Call: op.Call.Position, Return: op.Return.Position}
}

// each visits the operations in the order of their calls. It leaves out reads
// that did not succeed, which say nothing.
func (f *file) each(visit func(operation) error) error {
	for raw := range f.Ops() {
		op, err := f.operation(raw)
		if err == nil && (op.ok() || !op.reads()) {
			err = visit(op)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) operation(raw *jepsen.Op) (operation, error) {
	op := operation{Op: raw, value: raw.In, from: raw.Call}
	op.f, _ = f.Name(raw.F)
	if f.model.funcs != nil && !slices.Contains(f.model.funcs, op.f) {
		return op, badAt(raw.Call, "the model %s has no function %s, only %s", f.model.name, f.Brief(raw.F), strings.Join(f.model.funcs, ", "))
	}
	key, out := raw.Key, raw.Out
	if f.independent {
		in, _ := f.Vector(raw.In)
		done, _ := f.Vector(raw.Out)
		// A read may learn its key only when it completes.
		keyless := op.reads() && raw.In == jepsen.Nil
		switch {
		case len(in) != 2 && !keyless:
			return op, badAt(raw.Call, "with independent keys a value must be [key value], not %s", f.Brief(raw.In))
		case len(done) != 2 && (raw.Out != jepsen.Nil || op.ok() && op.reads()):
			return op, badAt(raw.Return, "with independent keys a value must be [key value], not %s", f.Brief(raw.Out))
		case keyless && done == nil:
			op.key = noKey
			return op, nil
		case keyless:
			in = done
		case done == nil:
			done = in
		case in[0] != done[0] && f.Text(in[0]) != f.Text(done[0]):
			return op, badAt(raw.Return, "the operation completes on key %s, but was invoked on key %s", f.Brief(done[0]), f.Brief(in[0]))
		}
		key, op.value, out = in[0], in[1], done[1]
	}
	// As in Knossos, a completion that is OK knows better than its invocation.
	if op.ok() && (op.reads() || out != jepsen.Nil) {
		op.value, op.from = out, raw.Return
	}
	op.key = f.keys.number(f.History, key)
	return op, nil
}

// noKey is the key of a read that ended before it learned its own.
const noKey = -1

// keyName is empty for a history without keys.
func (f *file) keyName(key int32) string {
	if key == noKey || f.keys.values[key] == jepsen.Nil && !f.independent {
		return ""
	}
	return "key " + f.Brief(f.keys.values[key])
}

// log tells where an event is: by its line if possible, as that can be looked up.
func (f *file) log(position int32) linearizability.Event {
	e, known := f.events[position]
	if known {
		return e
	}
	for op := range f.Ops() {
		at := op.Call
		if at.Position != position {
			at = op.Return
		}
		if at.Position == position && at.Line > 0 {
			e = linearizability.Event{Process: int(op.Process), Time: at.Time, Place: f.place(at)}
			break
		}
	}
	f.events[position] = e
	return e
}

func (f *file) place(e jepsen.Event) string {
	if f.crowded {
		return fmt.Sprintf("event %d", e.Position)
	}
	return fmt.Sprintf("line %d", e.Line)
}

func badAt(e jepsen.Event, format string, args ...any) error {
	return &jepsen.Error{Line: int(e.Line), Cause: fmt.Sprintf(format, args...)}
}
