package cluster

import (
	"context"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

type (
	// PowerCut says what becomes of the data that a node had not synced.
	PowerCut = wire.PowerCut
	// Loss is what a PowerCut took.
	Loss = wire.Loss
	// SyncFault makes a node's syncs late, or fail.
	SyncFault = wire.SyncFault
)

// ErrUntracked is wrapped by the error of a CutPower that changed nothing, because
// the agent could not see every sync.
var ErrUntracked = wire.ErrUntracked

// TrackDisk makes the agent follow what the node's processes sync in DataDir, which
// the other methods here need. It must come before the first process. Whatever is
// not synced becomes durable too, once in every writeBack.
func (n *Node) TrackDisk(ctx context.Context, writeBack time.Duration) error {
	return tell(ctx, n, wire.TrackDisk, writeBack)
}

// CutPower drops from DataDir what was not durable. The node's servers must be Gone.
func (n *Node) CutPower(ctx context.Context, cut PowerCut) (Loss, error) {
	return ask(ctx, n, wire.CutPower, cut)
}

// BeginSyncFault applies a fault to the syncs of present and future processes.
func (n *Node) BeginSyncFault(ctx context.Context, fault SyncFault) error {
	return tell(ctx, n, wire.BeginSyncFault, fault)
}

// CountSyncs returns how many syncs the fault with an ID has met.
func (n *Node) CountSyncs(ctx context.Context, id int) (int, error) {
	return ask(ctx, n, wire.CountSyncs, id)
}

// EndSyncFault ends the fault with an ID, if there is one, and releases the syncs that it holds.
func (n *Node) EndSyncFault(ctx context.Context, id int) error {
	return tell(ctx, n, wire.EndSyncFault, id)
}
