package cluster

import (
	"context"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

type (
	// Skew shifts a node's wall clock. The skews on a node add up.
	Skew = wire.Skew
	// Cycle freezes a node's processes again and again.
	Cycle = wire.Cycle
	// Freezes is what a Cycle did.
	Freezes = wire.Freezes
	// Damage is harm to the files below a directory.
	Damage = wire.Damage
	// Wound is what a Damage did to one file.
	Wound = wire.Wound
)

const (
	// MinPeriod is the shortest Period of a Skew.
	MinPeriod = wire.MinPeriod
	// DataDir is the directory, within Slot.Dir, that Spec.DataSize limits.
	DataDir = wire.DataDir
	// MaxDataSize is the largest Spec.DataSize.
	MaxDataSize = wire.MaxDataSize
)

// SetSkew changes the wall clock of the node's present and future processes. It
// returns the offset that a process on the node then read, or an error if that
// was not the sum of the skews.
func (n *Node) SetSkew(ctx context.Context, skew Skew) (time.Duration, error) {
	return ask(ctx, n, wire.SetSkew, skew)
}

// BeginCycle applies a cycle to the node's present and future processes, and
// returns once they have been seen to stop. State goes on calling them Running.
func (n *Node) BeginCycle(ctx context.Context, cycle Cycle) error {
	return tell(ctx, n, wire.BeginCycle, cycle)
}

// EndCycle ends the cycle with an ID, if there is one. A paused process stays paused.
func (n *Node) EndCycle(ctx context.Context, id int) (Freezes, error) {
	return ask(ctx, n, wire.EndCycle, id)
}

// Inflict damages files, and reads the damage back. No wound means that there was nothing to harm.
func (n *Node) Inflict(ctx context.Context, damage Damage) ([]Wound, error) {
	return ask(ctx, n, wire.Inflict, damage)
}

// FillDisk keeps DataDir full for the node's processes, and returns how many
// bytes that took once a write has been refused. It fails without Spec.DataSize.
func (n *Node) FillDisk(ctx context.Context) (int64, error) {
	return ask(ctx, n, wire.FillDisk, wire.None{})
}

// FreeDisk undoes FillDisk, and returns once a write has succeeded.
func (n *Node) FreeDisk(ctx context.Context) error {
	return tell(ctx, n, wire.FreeDisk, wire.None{})
}
