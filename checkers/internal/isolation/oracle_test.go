package isolation

import (
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers/internal/txntest"
	"github.com/sunder-harness/sunder/history"
)

// An oracle decides a level from its definition, with no graph. It tries every
// choice of the timed-out transactions that committed, and every order of commits.
type oracle struct {
	txns []txntest.Txn
	// base is the level without its "strong-" or "strong-session-".
	base              string
	session, realTime bool
	// blind overlooks that two concurrent transactions appended to one key, if
	// no read saw either append and they did not both read the key first. Nothing
	// shows the order of such appends, and neither Elle nor the checker tries both.
	blind bool
}

func newOracle(txns []txntest.Txn, level string) oracle {
	o := oracle{txns: txns}
	o.base, o.session = strings.CutPrefix(level, "strong-session-")
	o.base, o.realTime = strings.CutPrefix(strings.Replace(o.base, "strict-", "strong-", 1), "strong-")
	return o
}

func (o oracle) valid() bool {
	var sure, unsure []*txntest.Txn
	for i := range o.txns {
		switch t := &o.txns[i]; t.Outcome {
		case history.OK:
			sure = append(sure, t)
		case history.Unknown:
			unsure = append(unsure, t)
		}
	}
	for choice := range 1 << len(unsure) {
		committed := slices.Clone(sure)
		for i, t := range unsure {
			if choice>>i&1 == 1 {
				committed = append(committed, t)
			}
		}
		if o.orderExists(committed, 0) {
			return true
		}
	}
	return false
}

// orderExists tries every order of the transactions after the first n.
func (o oracle) orderExists(order []*txntest.Txn, n int) bool {
	if n == len(order) {
		return o.explains(order)
	}
	for i := n; i < len(order); i++ {
		order[n], order[i] = order[i], order[n]
		early := slices.ContainsFunc(order[n+1:], func(later *txntest.Txn) bool { return o.mustPrecede(later, order[n]) })
		if !early && o.orderExists(order, n+1) {
			return true
		}
		order[n], order[i] = order[i], order[n]
	}
	return false
}

func (o oracle) mustPrecede(a, b *txntest.Txn) bool {
	return a.Outcome == history.OK && a.Return < b.Call && (o.realTime || o.session && a.Process == b.Process)
}

// appended returns the elements that operations append to a key.
func appended(list []int, key int, ops []txntest.Op) []int {
	for _, op := range ops {
		if op.Append && op.Key == key {
			list = append(list, op.Element)
		}
	}
	return list
}

// stateAfter returns a key's list after some transactions have run.
func stateAfter(txns []*txntest.Txn, key int) (list []int) {
	for _, t := range txns {
		list = appended(list, key, t.Ops)
	}
	return list
}

// everyRead reports whether each read of a transaction passes a test, which also
// gets the operations before it.
func everyRead(t *txntest.Txn, test func(read txntest.Op, earlier []txntest.Op) bool) bool {
	for i, op := range t.Ops {
		if t.Outcome == history.OK && !op.Append && !test(op, t.Ops[:i]) {
			return false
		}
	}
	return true
}

func (o oracle) explains(order []*txntest.Txn) bool {
	for n, t := range order {
		var fits bool
		switch o.base {
		case "serializable":
			fits = readsFrom(t, order[:n])
		case "snapshot-isolation":
			fits = o.hasSnapshot(t, order[:n])
		case "repeatable-read":
			fits = readsCommitted(t, order[:n], n)
		case "read-committed":
			fits = readsCommitted(t, order[:n], 0)
		case "read-uncommitted":
			fits = everyRead(t, func(read txntest.Op, _ []txntest.Op) bool { return o.allowsDirty(read, order) })
		}
		if !fits {
			return false
		}
	}
	return true
}

// readsFrom reports whether a transaction read the state after some others, and its own appends.
func readsFrom(t *txntest.Txn, visible []*txntest.Txn) bool {
	return everyRead(t, func(read txntest.Op, earlier []txntest.Op) bool {
		return slices.Equal(read.List, appended(stateAfter(visible, read.Key), read.Key, earlier))
	})
}

// hasSnapshot looks for a moment from which the transaction read, and after which
// nothing committed that it conflicts with or has to see.
func (o oracle) hasSnapshot(t *txntest.Txn, before []*txntest.Txn) bool {
	for n := len(before); !readsFrom(t, before[:n]); n-- {
		if n == 0 || o.mustPrecede(before[n-1], t) || o.conflict(before[n-1], t) {
			return false
		}
	}
	return true
}

func (o oracle) conflict(a, b *txntest.Txn) bool {
	return slices.ContainsFunc(a.Ops, func(op txntest.Op) bool {
		theirs := appended(nil, op.Key, b.Ops)
		if !op.Append || len(theirs) == 0 {
			return false
		}
		seen := o.longest(op.Key)
		return !o.blind || slices.Contains(seen, op.Element) || slices.Contains(seen, theirs[0]) || readsFirst(a, op.Key) && readsFirst(b, op.Key)
	})
}

func readsFirst(t *txntest.Txn, key int) bool {
	return t.Outcome == history.OK && !t.Ops[slices.IndexFunc(t.Ops, func(op txntest.Op) bool { return op.Key == key })].Append
}

// readsCommitted reports whether each read returned the state after one of the
// earlier commits, from the oldest given, or after an append of its own.
func readsCommitted(t *txntest.Txn, before []*txntest.Txn, oldest int) bool {
	return everyRead(t, func(read txntest.Op, earlier []txntest.Op) bool {
		for n := oldest; n <= len(before); n++ {
			if slices.Equal(read.List, stateAfter(before[:n], read.Key)) {
				return true
			}
		}
		for n := range earlier {
			if slices.Equal(read.List, appended(stateAfter(before, read.Key), read.Key, earlier[:n+1])) {
				return true
			}
		}
		return false
	})
}

// longest returns the first of the longest reads of a key.
func (o oracle) longest(key int) (list []int) {
	for _, t := range o.txns {
		for _, op := range t.Ops {
			if t.Outcome == history.OK && op.Key == key && len(op.List) > len(list) {
				list = op.List
			}
		}
	}
	return list
}

// allowsDirty is read uncommitted. A read holds only elements that somebody
// appended, each once. The longest shows the order in which the committed
// transactions appended, and what it lacks came later.
func (o oracle) allowsDirty(read txntest.Op, order []*txntest.Txn) bool {
	var all []int
	for _, t := range o.txns {
		all = appended(all, read.Key, t.Ops)
	}
	for i, element := range read.List {
		if !slices.Contains(all, element) || slices.Contains(read.List[:i], element) {
			return false
		}
	}
	longest, latest := o.longest(read.Key), 0
	for _, element := range longest {
		writer := slices.IndexFunc(order, func(t *txntest.Txn) bool { return slices.Contains(appended(nil, read.Key, t.Ops), element) })
		if writer >= 0 && writer < latest {
			return false
		}
		latest = max(latest, writer)
	}
	return !slices.ContainsFunc(stateAfter(order[:latest], read.Key), func(e int) bool { return !slices.Contains(longest, e) })
}
