package nemesis

import (
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// What requests may need of a system.
const (
	writing plan.Ability = "write keys"
	storing plan.Ability = "take requests that name revisions"
)

func requestKinds() []plan.Kind {
	return []plan.Kind{putKind, deleteKind, getKind, txnKind, compactKind, defragmentKind, watchKind, catchUpKind, writeKeysKind}
}

// IsRequest reports whether steps with the verb send a client's requests.
func IsRequest(verb string) bool {
	return slices.ContainsFunc(requestKinds(), func(k plan.Kind) bool { return k.Verb == verb })
}
