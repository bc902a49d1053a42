package isolation

import (
	"cmp"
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
//     read precedes what is written by one that begins later.
//
// Any other order would be a cycle that the level forbids, so none of these can
// raise a false alarm.
type registerState struct {
	*keyState
	// firstReads are the reads that come before any other operation of their transaction on the key.
	firstReads []int32
	// installed are the last writes of the transactions that did not fail.
	installed []int32
	// soonest holds, for each index into installed, the write from there on that
	// was acknowledged first, or none.
	soonest    []int32
	successors []int32
}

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
			s.missedInRealTime(rest[:n], s.writes[s.writeOf(value)].op)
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
	s.installed = s.installed[:0]
	for _, w := range s.writes {
		if !w.failed && !w.followed {
			s.installed = append(s.installed, w.op)
		}
	}
	s.soonest = filled(s.soonest, len(s.installed)+1)
	for i, w := range slices.Backward(s.installed) {
		s.soonest[i] = s.soonest[i+1]
		if t := s.txnOf(w); t.ok() && (s.soonest[i] == none || t.end < s.txnOf(s.soonest[i]).end) {
			s.soonest[i] = w
		}
	}
}

// missedInRealTime puts the reads of a value before a write that began after the
// value was in place. Of those it takes the one that finished first, which is
// the one that exposes the most stale reads.
func (s *registerState) missedInRealTime(reads []int32, written int32) {
	inPlace := s.txnOf(reads[0]).end
	for _, read := range reads {
		inPlace = min(inPlace, s.txnOf(read).end)
	}
	if writer := s.txnOf(written); writer.ok() {
		inPlace = min(inPlace, writer.end)
	}
	later := s.soonest[sort.Search(len(s.installed), func(i int) bool { return s.txnOf(s.installed[i]).call > inPlace })]
	if later == none || later == written {
		return
	}
	for _, read := range reads {
		s.depend(read, later, rwRealTime)
	}
}
