package nemesis

import (
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// The words that select several kinds for the generator.
const (
	linksGroup      = "links"
	clockGroup      = "clock"
	diskGroup       = "disk"
	cpuGroup        = "cpu"
	membershipGroup = "membership"
	identityGroup   = "identity"
)

// Kinds lists the verbs of a plan: the built-in ones, and then any of your own.
// A new built-in fault adds its name here. The order is part of what a seed means.
func Kinds(own ...Fault) []plan.Kind {
	kinds := slices.Concat([]plan.Kind{
		delayKind, lossKind, duplicateKind, reorderKind, throttleKind, flapKind, holdKind,
		clockJumpKind, clockStrobeKind,
		starveKind, stutterKind,
		truncateKind, flipBitsKind, rollBackKind, diskFullKind,
	}, requestKinds(), []plan.Kind{
		partitionKind, killKind, stopKind, pauseKind, restartKind, startKind,
		rollingRestartKind, joinKind, promoteKind, updateAddressKind,
		leaveKind, decommissionKind, removeKind, loseKind, replaceKind, bringBackKind,
		drainKind, moveLeaderKind, renewKind, cloneKind, wipeKind,
		upgradeKind, downgradeKind,
		pickKind, waitKind, healKind,
	})
	for _, f := range own {
		kinds = append(kinds, f.kind())
	}
	return kinds
}

// requestKinds are required: a scenario whose request was not made showed
// something other than it says.
func requestKinds() []plan.Kind {
	kinds := []plan.Kind{putKind, deleteKind, getKind, txnKind, compactKind, defragmentKind, watchKind, catchUpKind, writeKeysKind}
	for i := range kinds {
		kinds[i].Required = true
	}
	return kinds
}
