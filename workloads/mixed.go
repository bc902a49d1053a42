package workloads

import (
	"math/rand/v2"

	"github.com/sunder-harness/sunder/history"
)

func mixedWorkload() Workload {
	return storeWorkload("mixed", "puts, deletes, transactions, reads at old revisions, watches, compaction and defragmentation",
		(*traffic).mix, 1, history.Write, history.Delete, history.Read, history.Txn)
}

// mix draws a request of any shape: one part, or a transaction of a few that
// may be guarded by a check.
func (t *traffic) mix(rng *rand.Rand) []history.Part {
	var parts []history.Part
	keys := rng.Perm(storeKeys)[:[]int{1, 1, 1, 2, 2, 3}[rng.IntN(6)]]
	if rng.IntN(6) == 0 {
		check := history.Part{F: history.Check, Key: t.key(keys[0])}
		if value := t.seen[keys[0]].Load(); value != nil {
			check.Value = *value
		}
		parts = append(parts, check)
	}
	for _, k := range keys {
		switch rng.IntN(6) {
		case 0:
			parts = append(parts, history.Part{F: history.Read, Key: t.key(k)})
		case 1:
			parts = append(parts, history.Part{F: history.Read, Key: t.key(k), At: t.past(rng)})
		default:
			parts = append(parts, t.change(rng, k))
		}
	}
	return parts
}
