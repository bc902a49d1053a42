package systems

import (
	"context"

	"github.com/sunder-harness/sunder/history"
)

// The interfaces in this file are optional abilities of a Conn. Each request is
// one attempt, whose error is workloads.Definite if it changed nothing. The
// harness tries again, so a request whose effect is already there returns nil.

// Identifier tells the node's own member ID, where the system chooses it.
type Identifier interface {
	Identify(ctx context.Context) (string, error)
}

// Announcer tells the cluster of a member before that member starts, and
// returns its ID. Without it, a node joins by starting.
type Announcer interface {
	Announce(ctx context.Context, m history.Member) (string, error)
}

// Promoter gives a learner its vote.
type Promoter interface {
	Promote(ctx context.Context, m history.Member) error
}

// Readdresser tells the cluster a member's new address. Without it, the cluster
// learns the address when the node starts.
type Readdresser interface {
	Readdress(ctx context.Context, m history.Member) error
}

// Leaver makes the node itself leave in good order. Without it, a node leaves
// by being removed while it runs.
type Leaver interface {
	Leave(ctx context.Context) error
}

// Drainer makes the node flush and stop taking requests, before it is drained.
type Drainer interface {
	Drain(ctx context.Context) error
}

// Remover takes another member out of the cluster, without that member's help.
type Remover interface {
	Remove(ctx context.Context, m history.Member) error
}

// LeaderMover makes the node, which leads, hand over to another member. Without
// it, the leader is cut off until the wanted node wins an election.
type LeaderMover interface {
	MoveLeader(ctx context.Context, to history.Member) error
}
