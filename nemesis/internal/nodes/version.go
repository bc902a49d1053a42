package nodes

import (
	"slices"

	"github.com/sunder-harness/sunder/systems/servers"
)

// SetVersion sets the version that the node runs from its next start.
func (nd *Node) SetVersion(version string) { nd.set(func(st *State) { st.Version = version }) }

// MemberVersions lists the version of each member, the oldest first.
func (c *Cluster) MemberVersions() []string {
	var versions []string
	for _, nd := range c.Where(State.IsMember) {
		versions = append(versions, nd.State().Version)
	}
	slices.SortFunc(versions, servers.Compare)
	return versions
}

// joiningVersion is what a new member runs unless its step says otherwise: the
// newest that any member runs. A cluster may refuse an older one as soon as the
// last member on it has gone.
func (c *Cluster) joiningVersion() string {
	versions := c.MemberVersions()
	if len(versions) == 0 {
		return c.Scenario.Version
	}
	return versions[len(versions)-1]
}

// UpdateIdleVersions gives the idle slots the version that a new member would run. A slot that
// still has data is never moved to an older version, which may be unable to read the data.
func (c *Cluster) UpdateIdleVersions() {
	version := c.joiningVersion()
	for _, nd := range c.All {
		nd.set(func(st *State) {
			idle := !st.IsMember() && !st.Busy && !st.Running()
			if idle && (!st.HasData() || servers.Compare(version, st.Version) > 0) {
				st.Version = version
			}
		})
	}
}
