package systems

import (
	"context"

	"github.com/sunder-harness/sunder/history"
)

// The interfaces in this file are optional abilities of a Conn, for what operators do after a
// disaster. The harness measures what a recovery kept through workloads.Register, so a Conn
// needs that too.

// Backup is a copy of the store's data.
type Backup struct {
	_    struct{}
	Data []byte
	// File is where the node that is asked has Data.
	File string
	// Token differs for each restore of a run. It suits a name for the restored cluster.
	Token string
}

// BackupTaker makes a backup through a running node. The backup must hold every write that the
// node's [LocalReader] has shown, or without one, every write that has been acknowledged.
type BackupTaker interface {
	// TakeBackup returns the backup, or returns nil after writing it to the file on the node.
	TakeBackup(ctx context.Context, file string) ([]byte, error)
}

// Restorer replaces the data of a cluster that serves.
type Restorer interface {
	Restore(ctx context.Context, b Backup) error
}

// Unpacker fills the empty data directory of a stopped node from a backup. The node will then
// found a cluster with the others of Launch.Members.
type Unpacker interface {
	Unpack(ctx context.Context, l Launch, b Backup) error
}

// Forcer prepares a stopped node to go on without the members that it has lost. The new cluster
// is Launch.Members. The node is then started with Launch.Forced, until it serves.
type Forcer interface {
	// Force returns files that are to be written once, before the next start.
	Force(ctx context.Context, l Launch) ([]File, error)
}

// LocalReader reads a key of workloads.Register from the node's own copy, with or without a quorum.
type LocalReader interface {
	ReadLocal(ctx context.Context, key string) (string, error)
}

// Pruner is [Remover] for a removal that leaves no tombstone.
type Pruner interface {
	Prune(ctx context.Context, m history.Member) error
}
