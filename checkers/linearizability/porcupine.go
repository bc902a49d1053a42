package linearizability

import (
	"hash/maphash"
	"reflect"

	"github.com/anishathalye/porcupine"
)

// A belief is the set of states that an object may be in. It has more than one
// only after optional operations. The empty belief follows the last return.
type belief[S comparable] []S

// An input is what Porcupine hands back to the model.
type input[O any] struct {
	*Operation[O]
	optional, unknown bool
}

// What Porcupine keeps for each operation, and for each state beside its bits.
const porcupineOpSize, porcupineStateSize = 450, 170

// order reports whether the operations that returned by the horizon can be
// ordered, and the last call that any order came to. The answer means nothing
// if the meter has stopped.
func (m Model[S, O]) order(ops []Operation[O], horizon int32, optional []bool, used *meter) (possible bool, reached int32) {
	if !used.spend(len(ops) * porcupineOpSize) {
		return false, 0
	}
	// The first entry marks the end. Until then an unknown operation is ordered
	// only where it changes something, which spares a branch at every step.
	list := []porcupine.Operation{{Input: input[O]{}, Call: end, Return: end}}
	for i := range ops {
		if op := &ops[i]; op.Call < horizon {
			in := input[O]{Operation: op, optional: optional != nil && optional[i], unknown: op.Return > horizon}
			entry := porcupine.Operation{Input: in, Call: int64(op.Call), Return: int64(op.Return)}
			if in.unknown {
				entry.Return = Never
			}
			list = append(list, entry)
		}
	}
	size := m.sizer(len(list)/8 + porcupineStateSize)
	seed := maphash.MakeSeed()
	possible = porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return belief[S]{m.Init} },
		// Porcupine cannot be cancelled from outside, but unwinds at once if
		// every step is refused.
		Step: func(state, op, _ any) (bool, any) {
			before, in := state.(belief[S]), op.(input[O])
			if in.Operation == nil || len(before) == 0 {
				return used.spend(size(nil)), belief[S]{}
			}
			if !used.spend(0) {
				return false, nil
			}
			reached = max(reached, in.Call)
			after := m.advance(before, in)
			if len(after) == 0 {
				return false, nil
			}
			return used.spend(size(after)), after
		},
		Hash: func(state any) (hash uint64) {
			for _, s := range state.(belief[S]) {
				hash ^= maphash.Comparable(seed, s)
			}
			return hash
		},
		Equal: func(a, b any) bool {
			equal := a.(belief[S]).equal(b.(belief[S]))
			if equal {
				// Porcupine knows this state already, and keeps no second copy.
				used.spend(-size(a.(belief[S])))
			}
			return equal
		},
	}, list)
	return possible, reached
}

// advance returns the belief after an operation, or none if it cannot go here.
func (m Model[S, O]) advance(before belief[S], in input[O]) belief[S] {
	var after stateSet[S]
	changed := false
	for _, s := range before {
		if in.optional {
			after.add(s)
		}
		if next, ok := m.Step(s, in.Op); ok {
			after.add(next)
			changed = changed || next != s
		}
	}
	if in.unknown && !changed {
		return nil
	}
	return after.list
}

func (m Model[S, O]) sizer(overhead int) func(belief[S]) int {
	t := reflect.TypeFor[S]()
	pointedTo := m.Size
	if pointedTo == nil && t.Kind() == reflect.String {
		pointedTo = func(s S) int { return reflect.ValueOf(s).Len() }
	}
	return func(b belief[S]) int {
		size := overhead + len(b)*int(t.Size())
		if pointedTo != nil {
			for _, s := range b {
				size += pointedTo(s)
			}
		}
		return size
	}
}

func (b belief[S]) equal(c belief[S]) bool {
	if len(b) != len(c) {
		return false
	}
	if len(b) == 1 {
		return b[0] == c[0]
	}
	var union stateSet[S]
	for i := range b {
		union.add(b[i])
		union.add(c[i])
	}
	return len(union.list) == len(b)
}

// A stateSet is a plain list while it is small, which it nearly always is.
type stateSet[S comparable] struct {
	list  []S
	index map[S]bool
}

func (set *stateSet[S]) add(s S) {
	const small = 16
	for _, t := range set.list[:min(small, len(set.list))] {
		if t == s {
			return
		}
	}
	if len(set.list) >= small {
		if set.index[s] {
			return
		}
		if set.index == nil {
			set.index = map[S]bool{}
		}
		set.index[s] = true
	}
	set.list = append(set.list, s)
}
