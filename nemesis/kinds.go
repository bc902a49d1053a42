package nemesis

import (
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Kinds lists the verbs of a plan: the built-in ones, and then any of your own.
func Kinds(own ...Fault) []plan.Kind {
	kinds := builtIn()
	for _, f := range own {
		kinds = append(kinds, f.kind())
	}
	return kinds
}

// builtIn is the list to which a new fault adds its line.
func builtIn() []plan.Kind {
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
