package isolation

import "slices"

// listState finds the anomalies and the dependencies of one key that holds a list.
type listState struct {
	*keyState
	// longest is the first of the key's longest reads, or none.
	longest int32
	// next holds, for each position of the longest read, the first append at or
	// after it that did not fail, or none.
	next []int32
	// unread are the appends that the longest read lacks, and complete the reads
	// that lack no others.
	unread, complete []int32

	// The rest describes the list that was scanned last.
	scanned int32
	// shared is the length of the prefix that it shares with the longest read.
	shared int32
	// appendAt gives the index in writes for each position, or none.
	appendAt []int32
	// seenAt gives the first position of each write, or none.
	seenAt []int32
	// flaws are the anomalies of every read that reaches their position, at most one of each kind.
	flaws []flaw
}

type flaw struct {
	kind anomalyKind
	example
}

func (s *listState) examine() {
	s.longest, s.scanned, s.complete = none, none, s.complete[:0]
	for _, i := range s.keyOps {
		if o := &s.ops[i]; !o.write && (s.longest == none || o.length > s.ops[s.longest].length) {
			s.longest = i
		}
	}
	if s.longest == none {
		return
	}
	s.seenAt, s.appendAt = filled(s.seenAt, len(s.writes)), s.appendAt[:0]
	s.orderAppends()
	s.eachTxn(s.examineTxn)
	s.missed(s.complete, s.unread)
	s.findLostUpdates()
}

// filled returns n times none, in the memory of s if that is enough.
func filled(s []int32, n int) []int32 {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = none
	}
	return s
}

// orderAppends adds the ww edges that the longest read gives.
func (s *listState) orderAppends() {
	s.scan(s.ops[s.longest].list)
	s.next = filled(s.next, len(s.appendAt)+1)
	// Read uncommitted ignores appends whose outcome is unknown, so edges also go around those.
	var last, lastOK int32 = none, none
	followLast := func(op int32, kind edgeKind) {
		if last != none {
			s.depend(last, op, kind)
		}
		if lastOK != last && lastOK != none {
			s.depend(lastOK, op, kind)
		}
	}
	for p, w := range s.appendAt {
		if w == none || s.writes[w].failed || s.seenAt[w] != int32(p) {
			continue
		}
		s.next[p] = s.writes[w].op
		followLast(s.next[p], ww)
		last = s.next[p]
		if s.txnOf(last).ok() {
			lastOK = last
		}
	}
	for p := len(s.appendAt) - 1; p >= 0; p-- {
		if s.next[p] == none {
			s.next[p] = s.next[p+1]
		}
	}
	s.unread = s.unread[:0]
	for i, w := range s.writes {
		if !w.failed && s.seenAt[i] == none {
			s.unread = append(s.unread, w.op)
			followLast(w.op, wwUnread)
		}
	}
}

// scan finds the append behind each element of a list, and what is wrong with the list.
func (s *listState) scan(list int32) {
	if list == s.scanned {
		return
	}
	for _, w := range s.appendAt {
		if w != none {
			s.seenAt[w] = none
		}
	}
	s.scanned, s.shared, s.appendAt, s.flaws = list, 0, s.appendAt[:0], s.flaws[:0]
	longest := s.listOf(s.longest)
	var aborted int32 = none
	for i, element := range s.lists[list] {
		p, w := int32(i), s.writeOf(element)
		s.appendAt = append(s.appendAt, w)
		if s.shared == p && longest[p] == element {
			s.shared++
		}
		switch {
		case w == none:
			s.addFlaw(unwrittenElement, example{position: p})
			continue
		case s.seenAt[w] != none:
			s.addFlaw(duplicateElements, example{position: p, other: s.writes[w].op})
			continue
		}
		s.seenAt[w] = p
		switch a := s.writes[w]; {
		case a.failed:
			aborted = a.op
			s.addFlaw(abortedRead, example{position: p, other: a.op})
		case a.follows && s.seenAt[w-1] == none:
			s.addFlaw(incompatibleOrder, example{position: p, other: a.op, third: s.writes[w-1].op})
		case aborted != none && s.txnOf(a.op).ok():
			s.addFlaw(dirtyUpdate, example{position: p, other: a.op, third: aborted})
		}
	}
}

func (s *listState) addFlaw(kind anomalyKind, e example) {
	if !slices.ContainsFunc(s.flaws, func(f flaw) bool { return f.kind == kind }) {
		s.flaws = append(s.flaws, flaw{kind, e})
	}
}

func (s *listState) examineTxn(ops []int32) {
	// The operations from here up to a read are the previous read, if any, and the appends since.
	from := 0
	for n, i := range ops {
		if s.ops[i].write {
			continue
		}
		s.examineRead(i)
		if n > 0 && !s.follows(i, ops[from:n]) {
			s.anomalies.add(internal, example{read: i, other: ops[from], third: ops[n-1]})
		}
		if n < len(ops)-1 {
			s.findFutureRead(i)
		}
		from = n
	}
	if first := s.ops[ops[0]]; !first.write {
		version := uint64(first.length) << 32
		if first.length > 0 {
			version |= uint64(s.lists[first.list][first.length-1])
		}
		s.noteUpdate(ops, version)
	}
}

func (s *listState) examineRead(read int32) {
	length := s.ops[read].length
	s.scan(s.ops[read].list)
	for _, f := range s.flaws {
		if f.position < length {
			f.read = read
			s.anomalies.add(f.kind, f.example)
		}
	}
	if slices.ContainsFunc(s.appendAt[:length], func(w int32) bool { return s.isOthers(read, w) }) {
		s.informative++
	}
	if length > 0 && s.appendAt[length-1] != none {
		s.observe(read, s.appendAt[length-1])
	}
	switch {
	case length > s.shared:
		s.anomalies.add(incompatibleOrder, example{read: read, other: s.longest, position: s.shared})
	case s.next[length] != none:
		s.depend(read, s.next[length], rw)
	default:
		s.complete = append(s.complete, read)
	}
}

// follows reports whether a read returned what the transaction's earlier
// operations imply. Those are appends, perhaps after one read.
func (s *listState) follows(read int32, earlier []int32) bool {
	list := s.listOf(read)
	for _, i := range slices.Backward(earlier) {
		switch {
		case !s.ops[i].write:
			return slices.Equal(list, s.listOf(i))
		case len(list) == 0 || list[len(list)-1] != s.ops[i].value:
			return false
		}
		list = list[:len(list)-1]
	}
	return true
}

// findFutureRead looks in a read for what its own transaction appended later.
func (s *listState) findFutureRead(read int32) {
	for _, w := range s.appendAt[:s.ops[read].length] {
		if w != none && s.writes[w].op > read && s.sameTxn(read, s.writes[w].op) {
			s.anomalies.add(futureRead, example{read: read, other: s.writes[w].op})
			return
		}
	}
}
