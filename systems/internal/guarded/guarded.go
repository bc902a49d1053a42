// Package guarded runs transactions on lists in a store that has no interactive
// transactions. It reads the keys at once, and then writes on the condition that
// none of them has changed.
package guarded

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/workloads"
)

// Entry is a key as it was read. Version is 0 if the key is absent.
type Entry struct {
	Key     string
	Value   []byte
	Version uint64
	// Changed means that Value is new, and is to be written.
	Changed bool
}

// Store is the two requests of a transaction.
type Store interface {
	// Snapshot fills in the entries' values and versions, all from one moment.
	Snapshot(ctx context.Context, entries []Entry) error
	// Commit writes the changed entries at once if every entry still has its
	// version, and otherwise returns a Definite error.
	Commit(ctx context.Context, entries []Entry) error
}

// Transact implements workloads.Lists. No key that it uses is a prefix of another.
func Transact(ctx context.Context, store Store, ops []workloads.ListOp) (reads [][]int64, err error) {
	var entries []Entry
	entryOf := make([]int, len(ops))
	for i, op := range ops {
		key := "append/" + op.Key + "/list"
		entryOf[i] = slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key })
		if entryOf[i] < 0 {
			entryOf[i], entries = len(entries), append(entries, Entry{Key: key})
		}
	}
	// Nothing has been written until the commit, so any error before it is definite.
	if err := store.Snapshot(ctx, entries); err != nil {
		return nil, workloads.Definite(err)
	}
	lists := make([][]int64, len(entries))
	for i, e := range entries {
		if e.Version != 0 && json.Unmarshal(e.Value, &lists[i]) != nil {
			return nil, workloads.Definite(fmt.Errorf("%s holds %.200q, which is not a list", e.Key, e.Value))
		}
	}
	for i, op := range ops {
		list, e := &lists[entryOf[i]], &entries[entryOf[i]]
		if !op.Append {
			reads = append(reads, *list)
			continue
		}
		*list, e.Changed = append(*list, op.Element), true
		e.Value, _ = json.Marshal(*list) // numbers cannot fail
	}
	if len(reads) == len(ops) {
		return reads, nil
	}
	return reads, store.Commit(ctx, entries)
}
