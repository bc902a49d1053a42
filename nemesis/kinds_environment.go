package nemesis

import "github.com/sunder-harness/sunder/nemesis/plan"

// The words that select the faults of a node's surroundings.
const (
	linksGroup = "links"
	clockGroup = "clock"
	diskGroup  = "disk"
	cpuGroup   = "cpu"
)

func environmentKinds() []plan.Kind {
	return []plan.Kind{
		delayKind, lossKind, duplicateKind, reorderKind, throttleKind, flapKind, holdKind,
		clockJumpKind, clockStrobeKind,
		starveKind, stutterKind,
		truncateKind, flipBitsKind, rollBackKind, diskFullKind,
	}
}
