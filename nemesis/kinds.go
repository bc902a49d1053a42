package nemesis

import (
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Kinds lists the verbs of a plan. A new fault is one file and one line here.
func Kinds() []plan.Kind {
	return slices.Concat(environmentKinds(), requestKinds(), []plan.Kind{
		partitionKind,
		killKind,
		stopKind,
		pauseKind,
		restartKind,
		startKind,
		rollingRestartKind,
		joinKind,
		promoteKind,
		updateAddressKind,
		leaveKind,
		decommissionKind,
		removeKind,
		loseKind,
		replaceKind,
		bringBackKind,
		drainKind,
		moveLeaderKind,
		renewKind,
		cloneKind,
		wipeKind,
		pickKind,
		waitKind,
		healKind,
	})
}

// The words that select several kinds for the generator.
const (
	membershipGroup = "membership"
	identityGroup   = "identity"
)
