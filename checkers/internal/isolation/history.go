package isolation

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// Model says what the keys hold.
type Model uint8

// The models.
const (
	Lists Model = iota
	Registers
)

// Value stands for an element of a list or the value of a register. The caller
// numbers them, and gives equal ones equal numbers.
type Value uint32

// Nil is what a register holds before its first write.
const Nil Value = 0

// History holds transactions, which are added in the order of their calls. Keys
// are numbered densely from 0.
type History struct {
	model Model
	txns  []txn
	ops   []op
	// lists holds what was read. A read that agrees with its key's latest list
	// shares it, so a valid history keeps one list for each key.
	lists  [][]Value
	latest []int32
	keys   int32
}

type txn struct {
	// call and end are positions in the history. end is none if the outcome is unknown.
	call, end int32
	process   int32
	failed    bool
}

func (t txn) ok() bool { return t.end != none && !t.failed }

// none stands for an index or a position that does not exist.
const none = -1

// An op is one read or write within a transaction.
type op struct {
	txn, key int32
	// value is what was written, or what was read from a register.
	value Value
	// A read of a list returned lists[list][:length].
	list, length int32
	write        bool
}

// New returns an empty history with room for so many transactions and operations.
func New(model Model, txns, ops int) *History {
	return &History{model: model, txns: make([]txn, 0, txns), ops: make([]op, 0, ops)}
}

// Begin adds a transaction, to which the following operations belong. call and
// end are the positions of its events; end is ignored if the outcome is unknown.
func (h *History) Begin(process, call, end int32, outcome history.Outcome) {
	if outcome != history.OK && outcome != history.Fail {
		end = none
	}
	h.txns = append(h.txns, txn{call: call, end: end, process: process, failed: outcome == history.Fail})
}

func (h *History) add(o op) {
	o.txn, h.keys = int32(len(h.txns)-1), max(h.keys, o.key+1)
	h.ops = append(h.ops, o)
}

// Write adds an append to a list, or a write to a register.
func (h *History) Write(key int32, v Value) { h.add(op{key: key, value: v, write: true}) }

// ReadRegister adds a read. Only a transaction that ended OK has reads.
func (h *History) ReadRegister(key int32, v Value) { h.add(op{key: key, value: v}) }

// ReadList adds a read, and copies what it needs of the list. Only a transaction
// that ended OK has reads.
func (h *History) ReadList(key int32, list []Value) {
	for len(h.latest) <= int(key) {
		h.latest = append(h.latest, none)
	}
	i := h.latest[key]
	if i == none || !agree(h.lists[i], list) {
		i = int32(len(h.lists))
		h.lists, h.latest[key] = append(h.lists, nil), i
	}
	if known := len(h.lists[i]); len(list) > known {
		h.lists[i] = append(h.lists[i], list[known:]...)
	}
	h.add(op{key: key, list: i, length: int32(len(list))})
}

// agree reports whether one list is a prefix of the other.
func agree(a, b []Value) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[:n], b[:n])
}

// listOf returns what a read of a list returned.
func (h *History) listOf(read int32) []Value {
	o := &h.ops[read]
	return h.lists[o.list][:o.length]
}

// txnOf returns the transaction that an operation belongs to.
func (h *History) txnOf(op int32) txn { return h.txns[h.ops[op].txn] }

func (h *History) sameTxn(a, b int32) bool { return h.ops[a].txn == h.ops[b].txn }

// byKey groups the operations: those of key k are ops[starts[k]:starts[k+1]], in order.
func (h *History) byKey() (ops, starts []int32) {
	starts = make([]int32, h.keys+2)
	for i := range h.ops {
		starts[h.ops[i].key+2]++
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	ops = make([]int32, len(h.ops))
	for i := range h.ops {
		next := &starts[h.ops[i].key+1]
		ops[*next] = int32(i)
		*next++
	}
	return ops, starts[:h.keys+1]
}

// WrittenTwiceError means that a history cannot be judged, because a read of the
// value could have come from either write.
type WrittenTwiceError struct {
	// First and Second count transactions from 0. They may be the same.
	First, Second int32
	Key           int32
	Value         Value
}

func (e *WrittenTwiceError) Error() string {
	return fmt.Sprintf("transactions %d and %d write the same value to the same key", e.First, e.Second)
}
