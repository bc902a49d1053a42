package linearizability

import (
	"cmp"
	"slices"
)

// A timeline is a register's history as the search walks it: a row of returns,
// with a cursor that knows which operations are open at one of them.
type timeline struct {
	ops []RegisterOp
	// returns lists the completed operations by return, and calls by call.
	returns, calls []int32
	// called[k] counts the calls before return k.
	called []int32
	// slot is each completed operation's bit. Open ones never share a slot.
	slot []int32

	// open holds the operation in each slot just before return at, or none.
	open []int32
	at   int32

	effects []effect
	// writeOf is the effect that writes a value blindly, or none. casFrom and
	// casInto start lists of the effects that replace it and that lead to it.
	writeOf, casFrom, casInto []int32
}

// An effect stands for all timed-out operations that do the same. They have no
// deadline, so they are interchangeable once called, and need only be counted.
type effect struct {
	// old is none for a write.
	old, value         int32
	calls              []int32
	nextFrom, nextInto int32
}

func newTimeline(ops []RegisterOp) *timeline {
	values := valueCount(ops)
	lists := slices.Repeat([]int32{none}, 3*values)
	t := &timeline{
		ops: ops, slot: make([]int32, len(ops)), calls: make([]int32, 0, len(ops)), at: -1,
		writeOf: lists[:values], casFrom: lists[values : 2*values], casInto: lists[2*values:],
	}
	known := map[[2]int32]int32{}
	for i, op := range ops {
		switch {
		case op.doneBy(end):
			t.calls = append(t.calls, int32(i))
		case op.changes():
			t.addTimedOut(op, known)
		}
	}
	t.returns = slices.Clone(t.calls)
	slices.SortFunc(t.returns, func(a, b int32) int { return cmp.Compare(ops[a].Return, ops[b].Return) })

	t.called = make([]int32, len(t.returns))
	var vacant []int32
	next := 0
	for k, r := range t.returns {
		for ; next < len(t.calls) && ops[t.calls[next]].Call < ops[r].Return; next++ {
			if len(vacant) == 0 {
				vacant, t.open = append(vacant, int32(len(t.open))), append(t.open, none)
			}
			t.slot[t.calls[next]], vacant = vacant[len(vacant)-1], vacant[:len(vacant)-1]
		}
		t.called[k], vacant = int32(next), append(vacant, t.slot[r])
	}
	return t
}

func (t *timeline) addTimedOut(op RegisterOp, known map[[2]int32]int32) {
	if op.F == Write {
		op.Old = none
	}
	id, ok := known[[2]int32{op.Old, op.Value}]
	if !ok {
		id = int32(len(t.effects))
		known[[2]int32{op.Old, op.Value}] = id
		e := effect{old: op.Old, value: op.Value}
		if op.F == Write {
			t.writeOf[op.Value] = id
		} else {
			e.nextFrom, t.casFrom[op.Old] = t.casFrom[op.Old], id
			e.nextInto, t.casInto[op.Value] = t.casInto[op.Value], id
		}
		t.effects = append(t.effects, e)
	}
	t.effects[id].calls = append(t.effects[id].calls, op.Call)
}

// arrivals lists the operations called between return k and the one before.
func (t *timeline) arrivals(k int32) []int32 {
	if k == 0 {
		return t.calls[:t.called[0]]
	}
	return t.calls[t.called[k-1]:t.called[k]]
}

// seek moves the cursor to just before return k.
func (t *timeline) seek(k int32) {
	for t.at < k {
		if t.at >= 0 {
			t.open[t.slot[t.returns[t.at]]] = none
		}
		t.at++
		for _, i := range t.arrivals(t.at) {
			t.open[t.slot[i]] = i
		}
	}
	for t.at > k {
		for _, i := range t.arrivals(t.at) {
			t.open[t.slot[i]] = none
		}
		t.at--
		t.open[t.slot[t.returns[t.at]]] = t.returns[t.at]
	}
}
