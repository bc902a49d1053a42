package isolation

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// registerState finds the anomalies and the dependencies of one key that holds a
// register. A read shows only the last write, so one value is known to precede
// another in just three cases:
//
//   - nil precedes every value;
//   - a value precedes what a transaction wrote after reading it;
//   - at the levels with real time, a value that a finished transaction wrote or
//     read precedes any other that is written or read by one that begins later.
//
// Any other order would be a cycle that the level forbids, so none of these can
// raise a false alarm.
type registerState struct {
	*keyState
	// firstReads are the reads that come before any other operation of their transaction on the key.
	firstReads []int32
	// installed are the last writes of the transactions that did not fail.
	installed []int32
	// spans has one entry for each of writes, and byCall those that some finished
	// transaction wrote or read, in the order of their lastCall.
	spans, byCall []span
	// soonest holds, for each index into byCall, the two from there on with the least firstEnd.
	soonest    [][2]span
	successors []int32
}

// A span tells when a value was in place, from the transactions that wrote it or read it first.
type span struct {
	// write is the operation that wrote it.
	write              int32
	firstEnd, lastCall int32
}

// never is later than any position.
const never = math.MaxInt32

func (s *registerState) examine() {
	s.firstReads = s.firstReads[:0]
	s.eachTxn(s.examineTxn)
	s.findLostUpdates()
	s.orderWrites()

	slices.SortStableFunc(s.firstReads, func(a, b int32) int { return cmp.Compare(s.ops[a].value, s.ops[b].value) })
	updates := s.updates
	for rest := s.firstReads; len(rest) > 0; {
		value, n := s.ops[rest[0]].value, 1
		for n < len(rest) && s.ops[rest[n]].value == value {
			n++
		}
		s.successors = s.successors[:0]
		for ; len(updates) > 0 && updates[0].version == uint64(value); updates = updates[1:] {
			s.successors = append(s.successors, updates[0].write)
		}
		if value == Nil {
			s.missed(rest[:n], s.installed)
		} else {
			s.missed(rest[:n], s.successors)
			s.missedInRealTime(rest[:n], s.spans[s.writeOf(value)])
		}
		rest = rest[n:]
	}
}

func (s *registerState) examineTxn(ops []int32) {
	for n, i := range ops {
		o := s.ops[i]
		if o.write {
			continue
		}
		if n > 0 && s.ops[ops[n-1]].value != o.value {
			s.anomalies.add(internal, example{read: i, other: ops[n-1], third: ops[n-1]})
		}
		if s.examineRead(i) && n == 0 {
			s.firstReads = append(s.firstReads, i)
			s.noteUpdate(ops, uint64(o.value))
		}
	}
}

// examineRead reports whether the read returned nil or a value that was committed.
func (s *registerState) examineRead(read int32) bool {
	value := s.ops[read].value
	if value == Nil {
		return true
	}
	written := s.writeOf(value)
	if written == none {
		// The register may have had this value before the history began.
		s.unexplained++
		return false
	}
	if s.isOthers(read, written) {
		s.informative++
	}
	w := s.writes[written]
	s.observe(read, written)
	switch {
	case w.failed:
		s.anomalies.add(abortedRead, example{read: read, other: w.op})
	case s.sameTxn(read, w.op) && read < w.op:
		s.anomalies.add(futureRead, example{read: read, other: w.op})
	default:
		return !w.followed
	}
	return false
}

func (s *registerState) orderWrites() {
	s.installed, s.spans, s.byCall = s.installed[:0], s.spans[:0], s.byCall[:0]
	for _, w := range s.writes {
		t := s.txnOf(w.op)
		v := span{write: w.op, firstEnd: never, lastCall: t.call}
		if !w.failed && !w.followed {
			s.installed = append(s.installed, w.op)
		}
		if t.ok() && !w.followed {
			v.firstEnd = t.end
		}
		s.spans = append(s.spans, v)
	}
	for _, read := range s.firstReads {
		if value := s.ops[read].value; value != Nil {
			v, t := &s.spans[s.writeOf(value)], s.txnOf(read)
			v.firstEnd, v.lastCall = min(v.firstEnd, t.end), max(v.lastCall, t.call)
		}
	}
	for _, v := range s.spans {
		if v.firstEnd != never {
			s.byCall = append(s.byCall, v)
		}
	}
	slices.SortFunc(s.byCall, func(a, b span) int { return cmp.Compare(a.lastCall, b.lastCall) })

	n, nothing := len(s.byCall), span{write: none, firstEnd: never}
	s.soonest = slices.Grow(s.soonest[:0], n+1)[:n+1]
	best := [2]span{nothing, nothing}
	s.soonest[n] = best
	for i, v := range slices.Backward(s.byCall) {
		switch {
		case v.firstEnd < best[0].firstEnd:
			best = [2]span{v, best[0]}
		case v.firstEnd < best[1].firstEnd:
			best[1] = v
		}
		s.soonest[i] = best
	}
}

// missedInRealTime puts the reads of a value before the write of another, which a
// transaction wrote or read that began after the first was in place. Of those
// values it takes the one that was in place first, which exposes the most stale reads.
func (s *registerState) missedInRealTime(reads []int32, value span) {
	soonest := s.soonest[sort.Search(len(s.byCall), func(i int) bool { return s.byCall[i].lastCall > value.firstEnd })]
	later := soonest[0].write
	if later == value.write {
		later = soonest[1].write
	}
	if later == none {
		return
	}
	for _, read := range reads {
		s.depend(read, later, rwRealTime)
	}
}
