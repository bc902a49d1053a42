package imported

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/isolation"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// inferTransactions names the model of Elle's that a file's first write belongs
// to. It returns "" if the file does not hold Elle's transactions.
func (f *file) inferTransactions() (string, error) {
	reads := false
	for op := range f.Ops() {
		steps, _ := f.Vector(op.In)
		if name, _ := f.Name(op.F); name != "txn" && (len(steps) == 0 || !steps[0].IsCollection()) {
			break
		}
		if len(steps) == 2 && !steps[0].IsCollection() {
			// An independent pair. Taken for multi-register, it would be held to a level that nobody asked for.
			steps, _ = f.Vector(steps[1])
		}
		for _, step := range steps {
			switch f.microFunc(step) {
			case "append":
				return "list-append", nil
			case "w":
				return "rw-register", nil
			case "r":
				reads = true
			case "read", "write":
				return "", nil
			}
		}
	}
	if reads {
		return "", errors.New("transactions that only read fit several models: name one with --model")
	}
	return "", nil
}

// microFunc returns the name that an operation within a transaction begins with.
func (f *file) microFunc(step jepsen.Value) string {
	parts, _ := f.Vector(step)
	if len(parts) == 0 {
		return ""
	}
	name, _ := f.Name(parts[0])
	return name
}

func judgeLists(ctx context.Context, f *file, _ linearizability.Budget) (checkers.Report, error) {
	return (&transactions{file: f, model: isolation.Lists, write: "append"}).judge(ctx)
}

func judgeRWRegisters(ctx context.Context, f *file, _ linearizability.Budget) (checkers.Report, error) {
	return (&transactions{file: f, model: isolation.Registers, write: "w"}).judge(ctx)
}

// transactions hands a file to the isolation checker, and is its Source. The
// checker's values are the file's own, which are equal exactly if the scalars are.
type transactions struct {
	*file
	model isolation.Model
	// write is the model's name for a write.
	write string
	txns  []*jepsen.Op
	list  []isolation.Value
}

func (t *transactions) judge(ctx context.Context) (checkers.Report, error) {
	level, err := isolation.LevelNamed(t.options.Consistency)
	if err != nil {
		return checkers.Report{}, err
	}
	steps := 0
	t.txns = make([]*jepsen.Op, 0, t.Len())
	for op := range t.Ops() {
		asked, _ := t.Vector(op.In)
		t.txns, steps = append(t.txns, op), steps+len(asked)
	}
	h := isolation.New(t.model, len(t.txns), steps)
	for _, op := range t.txns {
		if err := t.add(h, op); err != nil {
			return checkers.Report{}, err
		}
	}
	report, err := isolation.Judge(ctx, h, level, 1, t)
	if twice := new(isolation.WrittenTwiceError); errors.As(err, &twice) {
		verb := map[isolation.Model]string{isolation.Lists: "appended", isolation.Registers: "written"}[t.model]
		when := "a second time, after " + t.place(t.txns[twice.First].Call)
		if twice.First == twice.Second {
			when = "twice in one transaction"
		}
		err = badAt(t.txns[twice.Second].Call, "%s is %s to %s %s: the model %s needs each to be unique within its key",
			t.Value(twice.Value), verb, t.Key(twice.Key), when, t.file.model.name)
	}
	return report, err
}

// add takes a transaction from its completion if that is OK, and else from its invocation.
func (t *transactions) add(h *isolation.History, op *jepsen.Op) error {
	ok := op.Outcome() == history.OK
	steps, err := t.steps(op.In, op.Call)
	if err == nil && ok {
		steps, err = t.completed(op, steps)
	}
	if err != nil {
		return err
	}
	h.Begin(op.Process, op.Call.Position, op.Return.Position, op.Outcome())
	for _, step := range steps {
		parts, _ := t.Vector(step)
		key, value := t.keys.number(t.History, parts[1]), parts[2]
		switch {
		case t.microFunc(step) == t.write:
			h.Write(key, isolation.Value(value))
		case !ok:
		case t.model == isolation.Lists:
			err = t.readList(h, key, value, op.Return)
		case value.IsCollection():
			err = badAt(op.Return, "a register holds a single value, not %s", t.Brief(value))
		default:
			h.ReadRegister(key, isolation.Value(value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// steps returns the operations of a transaction, each of which is a read or a write.
func (t *transactions) steps(txn jepsen.Value, at jepsen.Event) ([]jepsen.Value, error) {
	steps, ok := t.Vector(txn)
	if !ok {
		return nil, badAt(at, "a transaction must be a vector of [:r key value] and [:%s key value], not %s", t.write, t.Brief(txn))
	}
	for _, step := range steps {
		parts, _ := t.Vector(step)
		name := t.microFunc(step)
		switch {
		case len(parts) != 3 || name != "r" && name != t.write:
			return nil, badAt(at, "a transaction of the model %s holds [:r key value] and [:%s key value], not %s", t.file.model.name, t.write, t.Brief(step))
		case name == t.write && (parts[2] == jepsen.Nil || parts[2].IsCollection()):
			return nil, badAt(at, "%s must write a number, a string or a keyword", t.Brief(step))
		}
	}
	return steps, nil
}

// completed returns the operations of a completion that is OK. They must be those
// of the invocation, or a finding could rest on an append that was never asked for.
func (t *transactions) completed(op *jepsen.Op, asked []jepsen.Value) ([]jepsen.Value, error) {
	done, err := t.steps(op.Out, op.Return)
	if err != nil {
		return nil, err
	}
	same := len(done) == len(asked)
	for i := 0; same && i < len(done); i++ {
		a, _ := t.Vector(asked[i])
		b, _ := t.Vector(done[i])
		name := t.microFunc(asked[i])
		same = name == t.microFunc(done[i]) && (a[1] == b[1] || t.Text(a[1]) == t.Text(b[1])) && (name == "r" || a[2] == b[2])
	}
	if !same {
		return nil, badAt(op.Return, "the transaction completes as %s, but was invoked as %s on line %d", t.Brief(op.Out), t.Brief(op.In), op.Call.Line)
	}
	return done, nil
}

func (t *transactions) readList(h *isolation.History, key int32, value jepsen.Value, at jepsen.Event) error {
	elements, ok := t.Vector(value)
	if !ok && value != jepsen.Nil {
		return badAt(at, "a read of a list must return a vector or nil, not %s", t.Brief(value))
	}
	t.list = t.list[:0]
	for _, element := range elements {
		if element.IsCollection() {
			return badAt(at, "a list holds numbers, strings or keywords, not %s", t.Brief(element))
		}
		t.list = append(t.list, isolation.Value(element))
	}
	h.ReadList(key, t.list)
	return nil
}

func (t *transactions) Key(key int32) string           { return "key " + t.Brief(t.keys.values[key]) }
func (t *transactions) Value(v isolation.Value) string { return t.Brief(jepsen.Value(v)) }

func (t *transactions) Txn(txn int32) checkers.WitnessOp {
	op := t.txns[txn]
	return checkers.WitnessOp{
		Index: int(op.Call.Position), Process: int(op.Process), Place: t.place(op.Call),
		Outcome: op.Outcome(), Call: op.Call.Time, Return: op.Return.Time,
	}
}
