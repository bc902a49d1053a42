package consul

import (
	"errors"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// upgrade follows Consul's guide. A release may add kinds of Raft entry, on which
// an older server panics, so the way back from one is to restore a snapshot.
func upgrade(from, to string) (systems.Rollback, error) {
	switch apart := servers.MinorsApart(from, to); {
	// The guide itself crosses the oldest releases in longer hops.
	case apart > 2 && servers.AtLeast(to, "v1.7.0"):
		return systems.NoRollback, errors.New("the guide to upgrading Consul advises at most two releases at a time, as from 1.9 to 1.11")
	case apart > 0:
		return systems.NoRollback, nil
	}
	return systems.RollbackAlways, nil
}
