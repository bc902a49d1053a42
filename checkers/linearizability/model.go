package linearizability

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
)

// Model says what an object does when it is used one operation at a time. S is
// its state, and O an operation together with its result. Keys are checked in
// parallel, so the functions must be pure.
type Model[S comparable, O any] struct {
	Init S
	// Step returns the state after op, or false if op cannot have had its result
	// in this state. An operation with an unknown outcome has no result to check:
	// return what it would do if it happened.
	Step func(state S, op O) (S, bool)
	// Describe puts an operation into a few words. The default is %v.
	Describe func(op O) string
	// Size returns the bytes that a state points to, for the budget. The default
	// is the length of a string, and otherwise none.
	Size func(state S) int
}

// Object is the history of one key under a Model.
type Object[O any] struct {
	// Key may be empty if there is only one.
	Key string
	// Ops leaves out the operations that failed.
	Ops []Operation[O]
}

// Operation is an operation on an Object.
type Operation[O any] struct {
	Span
	Op O
}

// Check judges independent objects, with Porcupine.
func (m Model[S, O]) Check(ctx context.Context, objects []Object[O], log Log, b Budget) checkers.Report {
	var ops int
	for _, o := range objects {
		ops += len(o.Ops)
	}
	return checkKeys(ctx, len(objects), ops, b, func(ctx context.Context, key int, memory int64) (*breach, error) {
		o, used := objects[key], &meter{ctx: ctx, left: memory}
		possible, reached := m.order(o.Ops, end, nil, used)
		if possible || used.err != nil {
			return nil, used.err
		}

		var returns []int32
		for i, op := range o.Ops {
			if op.Return != Never {
				returns = append(returns, int32(i))
			}
		}
		slices.SortFunc(returns, func(a, b int32) int { return cmp.Compare(o.Ops[a].Return, o.Ops[b].Return) })
		s := shrinker{ctx: ctx, memory: min(memory, max(trialMemory, 4*(memory-used.left)))}
		k := m.culprit(&s, o.Ops, returns, reached)
		culprit := returns[k]
		s.impossible = func(required []int32, trial *meter) bool {
			optional := slices.Repeat([]bool{true}, len(o.Ops))
			for _, i := range append(slices.Clip(required), culprit) {
				optional[i] = false
			}
			possible, _ := m.order(o.Ops, o.Ops[culprit].Return, optional, trial)
			return !possible
		}
		return &breach{kind: noOrder, at: int(o.Ops[culprit].Return), explain: func() checkers.Finding {
			return m.explain(o, culprit, s.shrink(returns[:k]), log)
		}}, nil
	})
}

// culprit finds the first return that no order can pass. It lies between the
// last call that the search reached and the next.
func (m Model[S, O]) culprit(s *shrinker, ops []Operation[O], returns []int32, reached int32) int {
	next := int32(end)
	for _, op := range ops {
		if op.Call > reached {
			next = min(next, op.Call)
		}
	}
	before := func(position int32) int {
		n, _ := slices.BinarySearchFunc(returns, position, func(i, p int32) int { return cmp.Compare(ops[i].Return, p) })
		return n
	}
	s.impossible = func(required []int32, trial *meter) bool {
		possible, _ := m.order(ops, ops[required[len(required)-1]].Return, nil, trial)
		return !possible
	}
	low, high := before(reached), before(next)-1
	for low < high {
		if mid := (low + high) / 2; s.try(returns[:mid+1]) {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return high
}

func (m Model[S, O]) explain(o Object[O], culprit int32, rest []int32, log Log) checkers.Finding {
	var (
		cited []Cited
		calls []int32
	)
	for _, i := range append([]int32{culprit}, rest[max(0, len(rest)-mostCited):]...) {
		text := fmt.Sprint(o.Ops[i].Op)
		if m.Describe != nil {
			text = m.Describe(o.Ops[i].Op)
		}
		cited, calls = append(cited, Cited{Span: o.Ops[i].Span, Text: text}), append(calls, o.Ops[i].Call)
	}
	clock := log.clock(calls...)
	name := func(op Cited) string {
		return fmt.Sprintf("%s by %s at %s", op.Text, log(op.Call).Who(), clock(op.Call))
	}
	var named []string
	for _, op := range cited[max(1, len(cited)-mostNamed):] {
		named = append(named, name(op))
	}
	if len(rest) > len(named) {
		named = append(named, count(len(rest)-len(named), "other operation"))
	}
	summary := "no order of the operations"
	if o.Key != "" {
		summary += " on " + o.Key
	}
	summary += " allows " + name(cited[0])
	if len(named) > 0 {
		summary += " together with " + strings.Join(named, " and ")
	}
	return log.Finding(o.Key, summary, cited)
}
