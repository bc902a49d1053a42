package linearizability

import (
	"context"
	"slices"
)

// checkRepeated decides a register whose values repeat.
func checkRepeated(ctx context.Context, ops []RegisterOp, memory int64) (*conflict, error) {
	t, m := newTimeline(ops), &meter{ctx: ctx, left: memory}
	k := firstImpossible(t, nil, m)
	if m.err != nil || k == none {
		return nil, m.err
	}
	culprit := t.returns[k]
	s := shrinker{ctx: ctx, memory: min(memory, max(trialMemory, 2*(memory-m.left))), impossible: func(required []int32, m *meter) bool {
		weak, optional := weaken(ops, append(slices.Clip(required), culprit))
		return firstImpossible(newTimeline(weak), optional, m) != none
	}}
	return classify(ops, culprit, s.shrink(t.returns[:k])), nil
}

const (
	// thrift is the price of a timed-out operation after the first pass.
	thrift = 8
	// mostPasses is when to stop refining, and count every effect.
	mostPasses = 8
)

// firstImpossible returns the number of a return that no order can pass, or
// none. The answer means nothing if the meter has stopped.
//
// Counting every effect multiplies the states, and few ever run out. So the
// first pass counts none, and later ones only those that have been overdrawn.
func firstImpossible(t *timeline, optional []bool, m *meter) int32 {
	memory, rationed := m.left, make([]bool, len(t.effects))
	for pass, price := 0, int32(0); ; pass, price = pass+1, thrift {
		m.left = memory
		s := newSearch(t, optional, rationed, price, m)
		if s.run(); s.final == nil {
			return s.reached
		}
		overdrawn := s.overdrawn()
		switch {
		case len(overdrawn) == 0:
			return none
		case pass == mostPasses:
			rationed = slices.Repeat([]bool{true}, len(rationed))
		case pass > 0:
			// The first pass spends so freely that its overdrafts say little.
			for _, e := range overdrawn {
				rationed[e] = true
			}
		}
	}
}

// weaken returns a history that is possible if the given one is, in which only
// some operations are required. It ends with the last of them. Of what ended
// before the first began, it keeps one write for each value that matters.
func weaken(ops []RegisterOp, required []int32) (weak []RegisterOp, optional []bool) {
	required = slices.Sorted(slices.Values(required))
	from, to := ops[required[0]].Call, int32(0)
	for _, i := range required {
		to = max(to, ops[i].Return)
	}
	matters := map[int32]bool{}
	for _, op := range ops {
		if op.F != Write && !op.Failed && op.Call < to && op.Return > from {
			matters[op.saw()] = true
		}
	}
	for i := len(ops) - 1; i >= 0; i-- {
		op := ops[i]
		_, needed := slices.BinarySearch(required, int32(i))
		switch {
		case op.Call > to, !needed && !op.changes():
			continue
		case op.Return > from:
		case matters[op.Value]:
			op.F, matters[op.Value] = Write, false
		default:
			continue
		}
		weak, optional = append(weak, op), append(optional, !needed)
	}
	slices.Reverse(weak)
	slices.Reverse(optional)
	return weak, optional
}

// classify names the way in which the culprit contradicts the rest of a witness.
func classify(ops []RegisterOp, culprit int32, rest []int32) *conflict {
	op := ops[culprit]
	source := int32(none)
	for i, w := range ops {
		if w.changes() && w.Value == op.saw() && (source == none || w.Call < op.Return) {
			source = int32(i)
		}
	}
	c := &conflict{kind: noOrder, culprit: culprit, rival: none, by: none, proof: none}
	if op.saw() != 0 && (source == none || ops[source].Call > op.Return) {
		c = unsourced(ops, culprit)
		if source != none && (c.rival == none || ops[c.rival].Call > op.Return) {
			c.kind, c.rival = futureRead, source
		}
		c.at = op.Return
		return c
	}
	c.at, c.searched, c.more = op.Return, rest, slices.Clone(rest[max(0, len(rest)-mostCited):])
	for _, i := range rest {
		switch other := ops[i]; {
		case other.Return < op.Call && other.Value != op.saw():
			c.rival, c.by = i, i
		case len(rest) == 1 && op.F == CAS && other.F == CAS && other.changes() && other.Old == op.Old:
			c.kind, c.rival = lostUpdate, i
		}
	}
	if c.by == none {
		return c
	}
	// It was replaced only if it may have been there before.
	source = none
	for i, w := range ops {
		if w.changes() && w.Value == op.saw() && w.Call < ops[c.by].Return {
			source = int32(i)
		}
	}
	switch {
	case source == none && op.saw() != 0:
		c.rival, c.by = none, none
		return c
	case op.F == Read:
		c.kind = staleRead
	default:
		c.kind = lostUpdate
	}
	c.more = append(c.more, source)
	return c
}
