package isolation

import (
	"cmp"
	"context"
	"slices"
)

// evidence is what the keys of a history show.
type evidence struct {
	*History
	anomalies    anomalies
	dependencies []dependency
	helpers      int32
	// informative counts the reads that saw another transaction's write, and
	// unexplained the reads of a register whose value nobody wrote.
	informative, unexplained int
}

// A dependency is an edge between two operations. A number from len(ops) up
// stands for a helper vertex.
type dependency struct {
	from, to int32
	kind     edgeKind
}

// examine looks at each key in turn.
func examine(ctx context.Context, h *History) (*evidence, error) {
	e := &evidence{History: h, dependencies: make([]dependency, 0, 2*len(h.ops))}
	k := &keyState{evidence: e}
	examineKey := (&listState{keyState: k}).examine
	if h.model == Registers {
		examineKey = (&registerState{keyState: k}).examine
	}
	ops, starts := h.byKey()
	for key := range h.keys {
		if key%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := k.load(ops[starts[key]:starts[key+1]]); err != nil {
			return nil, err
		}
		examineKey()
	}
	return e, nil
}

// keyState holds the operations of one key. Its slices are reused for the next.
type keyState struct {
	*evidence
	keyOps []int32
	writes []write
	// byValue holds value<<32 | index into writes, sorted.
	byValue []uint64
	// updates are the transactions that read the key and then wrote it.
	updates []update
}

type write struct {
	op int32
	// follows and followed say whether the transaction has an earlier and a later
	// write to the key. Those are the neighbours in keyState.writes.
	follows, followed bool
	failed            bool
}

type update struct {
	// version is equal for equal reads.
	version     uint64
	read, write int32
}

func (k *keyState) load(ops []int32) error {
	k.keyOps, k.writes, k.byValue, k.updates = ops, k.writes[:0], k.byValue[:0], k.updates[:0]
	for _, i := range ops {
		if !k.ops[i].write {
			continue
		}
		w, n := write{op: i, failed: k.txnOf(i).failed}, len(k.writes)
		if n > 0 && k.sameTxn(k.writes[n-1].op, i) {
			k.writes[n-1].followed, w.follows = true, true
		}
		k.writes, k.byValue = append(k.writes, w), append(k.byValue, uint64(k.ops[i].value)<<32|uint64(n))
	}
	slices.Sort(k.byValue)
	for i := 1; i < len(k.byValue); i++ {
		if a, b := k.byValue[i-1], k.byValue[i]; a>>32 == b>>32 {
			first, second := k.ops[k.writes[uint32(a)].op], k.ops[k.writes[uint32(b)].op]
			return &WrittenTwiceError{First: first.txn, Second: second.txn, Key: first.key, Value: first.value}
		}
	}
	return nil
}

// writeOf returns the index in writes of the value's write, or none.
func (k *keyState) writeOf(v Value) int32 {
	i, _ := slices.BinarySearch(k.byValue, uint64(v)<<32)
	if i == len(k.byValue) || Value(k.byValue[i]>>32) != v {
		return none
	}
	return int32(uint32(k.byValue[i]))
}

// eachTxn visits the key's operations, one transaction's at a time.
func (k *keyState) eachTxn(visit func(ops []int32)) {
	for rest := k.keyOps; len(rest) > 0; {
		n := 1
		for n < len(rest) && k.sameTxn(rest[0], rest[n]) {
			n++
		}
		visit(rest[:n])
		rest = rest[n:]
	}
}

// depend adds an edge, unless both operations belong to one transaction.
func (k *keyState) depend(from, to int32, kind edgeKind) {
	if !k.sameTxn(from, to) {
		k.dependencies = append(k.dependencies, dependency{from, to, kind})
	}
}

// observe records that the state which a read returned was left by a write.
func (k *keyState) observe(read, written int32) {
	w := k.writes[written]
	if k.sameTxn(read, w.op) {
		return
	}
	if w.followed {
		k.anomalies.add(intermediateRead, example{read: read, other: w.op, third: k.writes[written+1].op})
	}
	if !w.failed {
		k.depend(w.op, read, wr)
	}
}

// isOthers reports whether a write, by its index, is that of another transaction which did not fail.
func (k *keyState) isOthers(read, written int32) bool {
	return written != none && !k.writes[written].failed && !k.sameTxn(read, k.writes[written].op)
}

// noteUpdate remembers a transaction whose operations begin with a read and include a write.
func (k *keyState) noteUpdate(ops []int32, version uint64) {
	if i := slices.IndexFunc(ops, func(i int32) bool { return k.ops[i].write }); i > 0 {
		k.updates = append(k.updates, update{version, ops[0], ops[i]})
	}
}

// findLostUpdates looks for two transactions that read the same version and both
// wrote. That needs no order of the writes, so it also works where none was read.
func (k *keyState) findLostUpdates() {
	slices.SortFunc(k.updates, func(a, b update) int { return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.read, b.read)) })
	for i := 1; i < len(k.updates); i++ {
		a, b := k.updates[i-1], k.updates[i]
		if a.version == b.version && (k.model == Registers || slices.Equal(k.listOf(a.read), k.listOf(b.read))) {
			k.anomalies.add(lostUpdate, example{read: a.read, other: b.read})
		}
	}
}

// missed puts each read before each write of another transaction. Both lists are
// in the order of the history.
//
// A reader that is also one of the writers must not use the helper vertex, which
// would lead back to it. The first such reader gets an edge to each writer. Any
// further one gets an edge to the first, which makes a cycle; and since the two
// also show a lost update or worse, no level's verdict needs their other edges.
func (k *keyState) missed(reads, writes []int32) {
	if len(writes) == 0 {
		return
	}
	var helper, firstUpdate int32 = none, none
	for _, read := range reads {
		own, updates := slices.BinarySearchFunc(writes, k.ops[read].txn, func(w, txn int32) int { return cmp.Compare(k.ops[w].txn, txn) })
		switch {
		case updates && firstUpdate != none:
			k.depend(read, firstUpdate, rw)
		case updates:
			firstUpdate = writes[own]
			for _, w := range writes {
				k.depend(read, w, rw)
			}
		default:
			if helper == none {
				helper = k.helperFor(writes)
			}
			k.dependencies = append(k.dependencies, dependency{read, helper, rw})
		}
	}
}

func (k *keyState) helperFor(writes []int32) int32 {
	helper := int32(len(k.ops)) + k.helpers
	k.helpers++
	for _, w := range writes {
		k.dependencies = append(k.dependencies, dependency{helper, w, onward})
	}
	return helper
}
