// Package transactions judges the isolation of a run's transactions, which read
// lists and append unique elements to them.
//
// A transaction is an operation with Parts. Each is a history.Append, whose Value
// is the element, or a history.Read, whose Value is the list with a space between
// its elements.
package transactions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/isolation"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of what the checker judges.
const Property = isolation.Property

// fewestReads is how many reads must see another transaction's append for a pass.
const fewestReads = 10

// Levels lists the isolation levels, the strongest first.
func Levels() []string { return isolation.Levels() }

// CheckLevel returns an error that lists the levels, unless the name is one of
// them or is empty, which means strict-serializable.
func CheckLevel(name string) error {
	_, err := isolation.LevelNamed(name)
	return err
}

// Checker holds the transactions of a workload to the level that the history's
// rules state.
func Checker(workload string) checkers.Checker {
	return checkers.Func(func(ctx context.Context, h *history.History) checkers.Report {
		report, err := judge(ctx, h, workload)
		if err != nil {
			return checkers.Report{Properties: []checkers.Property{{Name: Property, Status: checkers.Undecided, Detail: err.Error()}}}
		}
		return report
	})
}

func judge(ctx context.Context, h *history.History, workload string) (checkers.Report, error) {
	level, err := isolation.LevelNamed(h.Header.Rules.Consistency)
	if err != nil {
		return checkers.Report{}, err
	}
	txns, err := ops.Of(h, workload)
	if err != nil {
		return checkers.Report{}, err
	}
	r := &run{txns: txns}
	lists, err := r.lists()
	if err != nil {
		return checkers.Report{}, err
	}
	report, err := isolation.Judge(ctx, lists, level, fewestReads, r)
	if twice := new(isolation.WrittenTwiceError); errors.As(err, &twice) {
		err = fmt.Errorf("events %d and %d both append %s to %s", txns[twice.First].Call, txns[twice.Second].Call, r.Value(twice.Value), r.Key(twice.Key))
	}
	return report, err
}

// A run is the transactions of a workload, as an isolation.Source.
type run struct {
	txns           []*ops.Op
	keys, elements numbering
}

func (r *run) lists() (*isolation.History, error) {
	h := isolation.New(isolation.Lists, len(r.txns), 0)
	var list []isolation.Value
	for _, t := range r.txns {
		h.Begin(int32(t.Process), int32(t.Call), int32(t.Return), t.Outcome)
		for _, p := range t.Parts {
			switch {
			case p.F == history.Append:
				h.Write(r.keys.number(p.Key), isolation.Value(r.elements.number(p.Value)))
			case p.F != history.Read:
				return nil, fmt.Errorf("event %d: a transaction on lists has no function %q", t.Call, p.F)
			case t.OK():
				list = list[:0]
				for element := range strings.FieldsSeq(p.Value) {
					list = append(list, isolation.Value(r.elements.number(element)))
				}
				h.ReadList(r.keys.number(p.Key), list)
			}
		}
	}
	return h, nil
}

func (r *run) Key(key int32) string           { return "key " + text.Clip(r.keys.names[key], 80) }
func (r *run) Value(v isolation.Value) string { return text.Clip(r.elements.names[v], 80) }

func (r *run) Txn(txn int32) checkers.WitnessOp {
	t := r.txns[txn]
	cited := checkers.WitnessOp{Index: t.Call, Process: t.Process, Node: t.Node, Outcome: t.Outcome, Call: t.From, Return: t.To}
	if t.Return == ops.Never {
		cited.Outcome = history.Unknown
	}
	return cited
}

// A numbering gives equal names equal numbers, from 0.
type numbering struct {
	names   []string
	numbers map[string]int32
}

func (n *numbering) number(name string) int32 {
	i, known := n.numbers[name]
	if !known {
		if n.numbers == nil {
			n.numbers = map[string]int32{}
		}
		i = int32(len(n.names))
		n.names, n.numbers[name] = append(n.names, name), i
	}
	return i
}
