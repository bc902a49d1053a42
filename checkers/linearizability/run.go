package linearizability

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

const (
	registerWorkload = "register"
	// fewest is the number of successes below which a run shows nothing.
	fewest = 10
)

// Registers judges the operations of a run's register workload, key by key.
func Registers(b Budget) checkers.Checker {
	return checkers.Func(func(ctx context.Context, h *history.History) checkers.Report {
		if !slices.Contains(h.Header.Workloads, registerWorkload) {
			return checkers.Report{}
		}
		registers, err := registersOf(h)
		if err != nil {
			return unreadable(err)
		}
		var reads, writes int
		for _, r := range registers {
			for _, op := range r.Ops {
				switch {
				case !op.doneBy(end):
				case op.F == Read:
					reads++
				default:
					writes++
				}
			}
		}
		report := CheckRegisters(ctx, registers, logOf(h), b)
		switch {
		case reads+writes < fewest:
			doubt(report, tooFew(reads+writes))
		case writes == 0:
			doubt(report, "no write succeeded")
		case reads == 0:
			doubt(report, "no read succeeded")
		}
		if f, found := wrongRefusal(h); found {
			report.Properties[0].Status, report.Properties[0].Detail = checkers.Broken, f.Summary
			report.Findings = append(report.Findings, f)
		}
		return report
	})
}

// wrongRefusal finds the first compare-and-set that was refused although it found
// what it expected. To the search it is only a read, and may well be a right one.
func wrongRefusal(h *history.History) (checkers.Finding, bool) {
	end := slices.IndexFunc(h.Events, func(e history.Event) bool {
		op := e.Op
		return op != nil && op.Workload == registerWorkload && op.Outcome == history.OK && op.F == history.CAS && op.Refused && op.Found == op.Old
	})
	if end < 0 {
		return checkers.Finding{}, false
	}
	op, to := h.Events[end].Op, h.Events[end].Time
	call := slices.IndexFunc(h.Events, func(e history.Event) bool { return e.Op != nil && e.Op.ID == op.ID })
	from, old := h.Events[call].Time, legible(cmp.Or(op.Old, "nil"))
	return checkers.Finding{
		Property: Property, Kind: "wrong-refusal", Nodes: []string{op.Node}, From: from, To: to, Evidence: []int{call, end},
		Summary: fmt.Sprintf("p%d on %s was refused a compare-and-set of %s at %s, though it found %s as it expected", op.Process, op.Node, op.Key, text.Clock(to), old),
		Witness: []checkers.WitnessOp{{
			Index: call, Process: op.Process, Node: op.Node, Key: op.Key, Outcome: op.Outcome, Call: from, Return: to,
			Text: fmt.Sprintf("cas %s -> %s: refused, found %s", old, legible(op.Value), old),
		}},
	}, true
}

// Workload judges the operations of any workload of a run, key by key, against
// a model of your own. The model is handed an operation's last event: one that
// ended OK, or the beginning of one whose outcome is unknown.
func Workload[S comparable](name string, m Model[S, history.Op], b Budget) checkers.Checker {
	if m.Describe == nil {
		m.Describe = func(op history.Op) string { return strings.TrimSpace(string(op.F) + " " + op.Value) }
	}
	return checkers.Func(func(ctx context.Context, h *history.History) checkers.Report {
		if !slices.Contains(h.Header.Workloads, name) {
			return checkers.Report{}
		}
		byKey, err := requestsOf(h, name)
		if err != nil {
			return unreadable(err)
		}
		objects, successes := make([]Object[history.Op], len(byKey)), 0
		for k, requests := range byKey {
			objects[k].Key = requests[0].op.Key
			for _, r := range requests {
				if r.op.Outcome == history.OK {
					successes++
				}
				if r.op.Outcome != history.Fail {
					objects[k].Ops = append(objects[k].Ops, Operation[history.Op]{r.Span, *r.op})
				}
			}
		}
		report := m.Check(ctx, objects, logOf(h), b)
		if successes < fewest {
			doubt(report, tooFew(successes))
		}
		return report
	})
}

func unreadable(err error) checkers.Report {
	return checkers.Report{Properties: []checkers.Property{{Name: Property, Status: checkers.Undecided, Detail: err.Error()}}}
}

// doubt takes back a pass that rests on too little. A violation stands.
func doubt(r checkers.Report, reason string) {
	if p := &r.Properties[0]; p.Status == checkers.Held {
		p.Status, p.Detail = checkers.Undecided, reason
	}
}

func tooFew(successes int) string {
	if successes == 0 {
		return "no operation succeeded"
	}
	return fmt.Sprintf("only %s succeeded, and a pass needs %d", count(successes, "operation"), fewest)
}

func logOf(h *history.History) Log {
	return func(position int32) Event {
		e := h.Events[position]
		return Event{Process: e.Op.Process, Node: e.Op.Node, Time: e.Time}
	}
}

// A request is an operation of a run, as its last event tells it.
type request struct {
	Span
	op *history.Op
}

// requestsOf pairs the events of a workload. It returns the operations of each
// key in the order of their calls.
func requestsOf(h *history.History, workload string) ([][]request, error) {
	type place struct{ key, index int }
	var (
		byKey [][]request
		keys  = map[string]int{}
		open  = map[int64]place{}
	)
	for i, e := range h.Events {
		op := e.Op
		if op == nil || op.Workload != workload {
			continue
		}
		at, begun := open[op.ID]
		switch {
		case op.Outcome == history.Begin && begun:
			return nil, fmt.Errorf("event %d begins operation %d a second time", i, op.ID)
		case op.Outcome == history.Begin:
			key, ok := keys[op.Key]
			if !ok {
				key, keys[op.Key], byKey = len(byKey), len(byKey), append(byKey, nil)
			}
			open[op.ID] = place{key, len(byKey[key])}
			byKey[key] = append(byKey[key], request{Span{int32(i), Never}, op})
		case !begun:
			return nil, fmt.Errorf("event %d ends operation %d, which has not begun", i, op.ID)
		default:
			delete(open, op.ID)
			r := &byKey[at.key][at.index]
			if op.Outcome == history.OK || op.Outcome == history.Fail {
				r.Return, r.op = int32(i), op
			}
		}
	}
	return byKey, nil
}

func registersOf(h *history.History) ([]Register, error) {
	byKey, err := requestsOf(h, registerWorkload)
	if err != nil {
		return nil, err
	}
	registers := make([]Register, len(byKey))
	for k, requests := range byKey {
		names, numbers := []string{"nil"}, map[string]int32{"": 0}
		number := func(value string) int32 {
			n, ok := numbers[value]
			if !ok {
				n, numbers[value], names = int32(len(names)), int32(len(names)), append(names, value)
			}
			return n
		}
		ops := make([]RegisterOp, len(requests))
		for i, r := range requests {
			op := RegisterOp{Span: r.Span, Failed: r.op.Outcome == history.Fail}
			switch {
			case r.op.F == history.Read:
				op.F, op.Value = Read, number(r.op.Value)
			case r.op.F == history.Write:
				op.F, op.Value = Write, number(r.op.Value)
			case r.op.F == history.CAS && r.op.Refused && !op.Failed:
				op.F, op.Value = Read, number(r.op.Found)
			case r.op.F == history.CAS:
				op.F, op.Old, op.Value = CAS, number(r.op.Old), number(r.op.Value)
			default:
				return nil, fmt.Errorf("event %d: a register has no function %q", r.Call, r.op.F)
			}
			ops[i] = op
		}
		registers[k] = Register{Key: requests[0].op.Key, Ops: ops, Name: func(v int32) string { return legible(names[v]) }}
	}
	return registers, nil
}

// legible keeps garbage that a server returned from spoiling a sentence.
func legible(value string) string {
	const most = 40
	if len(value) > most {
		return strconv.Quote(value[:most]) + "…"
	}
	if quoted := strconv.Quote(value); quoted[1:len(quoted)-1] != value {
		return quoted
	}
	return value
}
