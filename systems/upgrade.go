package systems

import "context"

// Rollback says until when a cluster can go back to the version that it came from.
type Rollback int

// The answers, from the least that a system can promise to the most.
const (
	// NoRollback means that a node which has run the new version stays on it.
	NoRollback Rollback = iota
	// RollbackWhileMixed lasts until the last member has run the new version.
	RollbackWhileMixed
	// RollbackAlways holds after that too, with the help of a Versioner if the Conn is one.
	RollbackAlways
)

// Versioner is an optional ability of a Conn, for a system whose cluster has a
// version of its own that must follow those of its members.
type Versioner interface {
	// ReadyFor returns nil once, in this node's eyes, members may restart on a
	// version, when the oldest that any of them runs is oldest. Until then it asks
	// the cluster for what is missing. The harness tries again.
	ReadyFor(ctx context.Context, version, oldest string) error
}
