package nodes

import (
	"cmp"
	"context"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// The transitions in this file are those of a recovery, which changes the members without
// asking the cluster.

// Offline returns a connection whose commands run on a stopped node, and how the node would
// start now. The caller closes the connection.
func (nd *Node) Offline() (systems.Conn, systems.Launch) {
	return nd.connect(nd.State().Identity), nd.launch()
}

// WriteFiles writes an adapter's files on the node.
func (nd *Node) WriteFiles(ctx context.Context, files []systems.File) error {
	for _, f := range files {
		if err := nd.WriteFile(ctx, f.Path, f.Data, cmp.Or(f.Mode, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// LeaveOut records that a recovery goes on without a stopped node, whose data still belongs to a
// cluster of so many voters. It returns the claim, or nil if the roster does not list the node.
func (nd *Node) LeaveOut(step, oldVoters int) (claim *history.Change) {
	nd.set(func(st *State) {
		if st.OnRoster() && st.Membership != Clone {
			claim = st.Change(history.Remove)
			claim.Member.Addr = st.KnownAddr
		}
		st.Membership, st.Damaged, st.OldVoters = Removed, false, oldVoters
		st.permit = nd.permitExit(step, "a recovery had left it out")
	})
	return claim
}

// Force makes the node's starts forced ones, until EndForce.
func (nd *Node) Force() { nd.set(func(st *State) { st.forced = true }) }

// EndForce undoes Force, and returns the time of the last forced start.
func (nd *Node) EndForce() (last time.Duration) {
	nd.control.Lock()
	defer nd.control.Unlock()
	nd.set(func(st *State) { st.forced, last = false, st.forcedAt })
	return last
}

// Refound makes stopped nodes with no data the founders of a new cluster, beside the members
// that are left. A node that was a member keeps an ID that the harness chose, as a machine keeps its own.
func (c *Cluster) Refound(founders List) {
	for _, nd := range founders {
		newID := c.newID()
		nd.set(func(st *State) {
			if !st.IsMember() {
				st.ID, st.onRoster = newID, history.Member{}
			}
			st.Kind = cmp.Or(st.Kind, c.Groups[0].Kinds[0])
			st.Role, st.Membership, st.Founder, st.KnownAddr = history.Voter, Member, true, st.Addr
			st.CloneOf, st.Replaces, st.permit = "", nil, permit{}
		})
	}
	var first []history.Identity
	for _, nd := range c.Where(State.IsMember) {
		first = append(first, nd.State().Identity)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.first = first
}

// firstNodes lists the nodes that the present cluster began with.
func (c *Cluster) firstNodes() []history.Identity {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.first
}
