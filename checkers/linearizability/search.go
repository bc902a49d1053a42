package linearizability

import "slices"

// A search decides a register whose values repeat. It goes from return to
// return and orders operations just in time, when one must take effect. What
// keeps it small:
//
//   - A read takes effect as soon as it matches. Nothing branches on reads.
//   - A write hides any other open write, which may slip in just before it. So
//     a write is tried only at its deadline, or when something wants its value.
//   - Of open operations that do the same, only the first to return is tried.
//   - Timed-out operations are counted by effect, and spent only on the way to
//     a value that is wanted.
//   - A state is skipped if one already seen can do all that it can.
type search struct {
	*timeline
	frontier
	meter *meter
	// optional operations may take effect within their spans, or not at all.
	optional []bool
	// price is how many returns the search goes back to look for another way
	// before it spends a timed-out operation, which a later read may need more.
	price int32

	// reached is the first return that no state has passed.
	reached int32
	// final is the state that passed the last return.
	final *state

	// wanted marks values with the current stamp, and wants lists them.
	wanted []int32
	wants  []int32
	stamp  int32
	moves  []int32
	next   slots
}

// A state is one way to have ordered everything that returned before return k.
type state struct {
	k, value, account int32
	// rank orders the search: how far the state has come, less what it has spent.
	rank int32
	// peer links states that may dominate each other.
	peer int32
	// owing means that nothing has seen the value, which was written only so
	// that a compare-and-set could replace it.
	owing bool
	// dominated means that a better state has been found since.
	dominated bool
	stage     stage
}

// A stage is the group of moves that a state tries next. The later ones are
// seldom needed, so they are not worked out in advance.
type stage uint8

const (
	direct   stage = iota // the returning operation itself
	others                // another open operation
	timedOut              // an operation that timed out
)

// newSearch counts only the rationed effects. Any other may be spent again and
// again once called, which leaves few states and still proves a violation.
func newSearch(t *timeline, optional, rationed []bool, price int32, m *meter) *search {
	words := (len(t.open) + 63) / 64
	return &search{
		timeline: t, frontier: newFrontier(words, len(t.returns), rationed), meter: m, optional: optional, price: price,
		wanted: make([]int32, len(t.writeOf)), next: make(slots, 2*words),
	}
}

// overdrawn lists the effects of which the order found spends more than there is.
func (s *search) overdrawn() []int32 {
	var effects []int32
	for a := s.final.account; a != 0; a = s.ledger.accounts[a].parent {
		if s.ledger.accounts[a].overdrawn {
			effects = append(effects, s.ledger.accounts[a].effect)
		}
	}
	return effects
}

// run searches until an order is found, none is left, or the meter stops it.
func (s *search) run() {
	s.arrive(state{k: -1})
	for s.final == nil && s.meter.spend(0) {
		id, ok := s.pop()
		if !ok {
			return
		}
		st := s.states[id]
		s.seek(st.k)
		s.ledger.seek(st.account)
		switch st.stage {
		case direct:
			s.requeue(id, others, 0)
			s.tryDirect(id)
		case others:
			if len(s.effects) > 0 {
				s.requeue(id, timedOut, s.price)
			}
			s.tryOthers(id)
		case timedOut:
			s.tryTimedOut(id)
		}
	}
}

func (s *search) tryDirect(id int32) {
	st, r := s.states[id], s.returns[s.states[id].k]
	if s.slotsOf(id).usable(s.slot[r]) && applies(s.ops[r], st) {
		s.apply(id, s.ops[r].Value, s.ops[r].F == Write, r, none)
	}
	if s.slotsOf(id).settled(s.slot[r]) && !st.owing {
		s.seek(st.k)
		copy(s.next, s.slotsOf(id))
		s.arrive(st)
	}
}

func applies(op RegisterOp, st state) bool {
	if op.F == Write {
		return !st.owing
	}
	return op.Old == st.value
}

func (s *search) tryOthers(id int32) {
	st, open := s.states[id], s.slotsOf(id)
	s.want(id)
	s.moves = s.moves[:0]
	for slot, i := range s.open {
		if i == none || !open.usable(int32(slot)) {
			continue
		}
		op := s.ops[i]
		if !applies(op, st) || op.F == Write && s.wanted[op.Value] != s.stamp {
			continue
		}
		twin := slices.IndexFunc(s.moves, func(j int32) bool {
			return s.ops[j].F == op.F && s.ops[j].Value == op.Value &&
				(op.F == Write || open.settled(s.slot[j]) == open.settled(int32(slot)))
		})
		if twin < 0 {
			s.moves = append(s.moves, i)
		} else if op.Return < s.ops[s.moves[twin]].Return {
			s.moves[twin] = i
		}
	}
	for _, i := range s.moves {
		if i != s.returns[st.k] {
			s.apply(id, s.ops[i].Value, s.ops[i].F == Write, i, none)
		}
	}
}

func (s *search) tryTimedOut(id int32) {
	st := s.states[id]
	s.want(id)
	s.moves = s.moves[:0]
	for _, v := range s.wants {
		if e := s.writeOf[v]; e != none && !st.owing && s.available(e) {
			s.moves = append(s.moves, e)
		}
	}
	for e := s.casFrom[st.value]; e != none; e = s.effects[e].nextFrom {
		if s.wanted[s.effects[e].value] == s.stamp && s.available(e) {
			s.moves = append(s.moves, e)
		}
	}
	s.moves = slices.DeleteFunc(s.moves, func(e int32) bool { return s.openTwin(id, s.effects[e]) })
	for _, e := range s.moves {
		s.apply(id, s.effects[e].value, s.effects[e].old == none, none, e)
	}
}

// openTwin reports whether an operation with a deadline could have the effect.
func (s *search) openTwin(id int32, e effect) bool {
	for slot, i := range s.open {
		if i == none || !s.slotsOf(id).usable(int32(slot)) {
			continue
		}
		if op := s.ops[i]; op.Value == e.value && (op.F == Write && e.old == none || op.F == CAS && op.Old == e.old) {
			return true
		}
	}
	return false
}

// inStock reports whether more operations of an effect have been called than n.
func (s *search) inStock(e, n int32) bool {
	calls := s.effects[e].calls
	return int(n) < len(calls) && calls[n] < s.ops[s.returns[s.at]].Return
}

func (s *search) available(e int32) bool {
	if !s.ledger.rationed[e] {
		return s.inStock(e, 0)
	}
	return s.inStock(e, s.ledger.spent[e])
}

// want marks the values that an open operation waits to see, and those from
// which timed-out compare-and-sets lead to one.
func (s *search) want(id int32) {
	s.stamp++
	s.wants = s.wants[:0]
	add := func(v int32) {
		if s.wanted[v] != s.stamp {
			s.wanted[v], s.wants = s.stamp, append(s.wants, v)
		}
	}
	open := s.slotsOf(id)
	for slot, i := range s.open {
		if i != none && s.ops[i].F != Write && (!open.settled(int32(slot)) || open.usable(int32(slot))) {
			add(s.ops[i].saw())
		}
	}
	for n := 0; n < len(s.wants); n++ {
		for e := s.casInto[s.wants[n]]; e != none; e = s.effects[e].nextInto {
			if s.available(e) {
				add(s.effects[e].old)
			}
		}
	}
}

// apply lets an open operation or a timed-out effect set the value, and adds
// the state that results.
func (s *search) apply(id, value int32, blind bool, op, effect int32) {
	st := s.states[id]
	s.seek(st.k)
	copy(s.next, s.slotsOf(id))
	st.value, st.owing = value, blind || effect != none
	if op != none {
		s.next.set(s.slot[op], true, false)
	} else {
		st.account = s.ledger.charge(st.account, effect, !s.inStock(effect, s.ledger.spent[effect]))
		s.meter.spend(accountSize)
	}
	for slot, i := range s.open {
		if i == none || s.next.settled(int32(slot)) {
			continue
		}
		switch o := s.ops[i]; {
		case o.F == Write && blind:
			s.next.set(int32(slot), true, true)
		case !o.changes() && o.Value == value:
			s.next.set(int32(slot), true, false)
			st.owing = false
		}
	}
	if s.next.finished(s.slot[s.returns[st.k]]) {
		s.arrive(st)
	} else {
		s.add(st)
	}
}

// arrive passes the state's return, and every later one that leaves no choice.
func (s *search) arrive(st state) {
	st.owing = false
	for {
		if st.k >= 0 {
			s.next.set(s.slot[s.returns[st.k]], false, false)
		}
		st.k++
		s.reached = max(s.reached, st.k)
		if int(st.k) == len(s.returns) {
			final := st
			s.final = &final
			return
		}
		for _, i := range s.arrivals(st.k) {
			op := s.ops[i]
			s.next.set(s.slot[i], !op.changes() && op.Value == st.value || s.optional != nil && s.optional[i], op.changes())
		}
		if !s.next.finished(s.slot[s.returns[st.k]]) {
			s.add(st)
			return
		}
	}
}

func (s *search) add(st state) {
	s.seek(st.k)
	// States that differ in the compare-and-sets that they still owe cannot
	// dominate each other, so those belong in the hash.
	hash := uint64(st.k)<<32 | uint64(st.value)
	for slot, i := range s.open {
		if i != none && s.ops[i].F == CAS && s.ops[i].changes() && !s.next.settled(int32(slot)) {
			hash = (hash ^ hash>>29 + uint64(slot)) * 0x9e3779b97f4a7c15
		}
	}
	st.stage, st.rank = direct, st.k-s.price*s.ledger.accounts[st.account].total
	s.meter.spend(s.insert(hash, st, s.next))
}
