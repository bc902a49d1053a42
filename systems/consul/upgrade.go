package consul

import (
	"errors"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// upgrade follows Consul's guide. A release may add kinds of Raft entry, on which
// an older server panics, so the way back from one is to restore a snapshot.
func upgrade(from, to string) (systems.Rollback, error) {
	switch apart := releasesApart(from, to); {
	// The guide itself crosses the oldest releases in longer hops.
	case apart > 2 && servers.AtLeast(to, "v1.7.0"):
		return systems.NoRollback, errors.New("the guide to upgrading Consul advises at most two releases at a time, as from 1.9 to 1.11")
	case apart > 0:
		return systems.NoRollback, nil
	}
	return systems.RollbackAlways, nil
}

// releasesApart counts the releases from one version up to another. 2.0 is the release after 1.22.
func releasesApart(from, to string) int {
	if !servers.AtLeast(from, "v2.0.0") && servers.AtLeast(to, "v2.0.0") {
		return servers.MinorsApart(from, "v1.22.0") + 1 + servers.MinorsApart("v2.0.0", to)
	}
	return servers.MinorsApart(from, to)
}
