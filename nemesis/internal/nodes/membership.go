package nodes

import (
	"cmp"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// The transitions in this file record what a change of members has done to a node. They send
// no request. An argument named step is the ID of the step that acts. A "claim" is a
// [history.Change]: the caller logs it, to tell the checkers how the roster has changed.

// BeginChange marks the node as busy, so that symbolic targets do not choose it and the final
// heal leaves it to its change.
func (nd *Node) BeginChange() { nd.set(func(st *State) { st.Busy = true }) }

// MarkAway leaves the node's vote out of quorum checks until its change ends.
func (nd *Node) MarkAway() { nd.set(func(st *State) { st.Away = true }) }

// EndChange undoes BeginChange and MarkAway.
func (nd *Node) EndChange() { nd.set(func(st *State) { st.Busy, st.Away = false, false }) }

// SetJoining marks the node as the one that is joining now, or clears the mark.
func (nd *Node) SetJoining(joining bool) { nd.set(func(st *State) { st.Joining = joining }) }

// Announced records the ID under which the cluster expects the node, and returns the claim.
func (nd *Node) Announced(id string) (claim *history.Change) {
	nd.set(func(st *State) {
		st.ID = id
		st.onRoster, claim = st.Member(), st.Change(history.Add)
	})
	return claim
}

// Admitted makes the node a member. It is permitted to exit until it has joined, since a
// server may give up when it cannot reach the cluster.
func (nd *Node) Admitted(step int) {
	nd.set(func(st *State) {
		st.Membership, st.KnownAddr = Member, st.Addr
		st.permit = nd.permitExit(step, "it was still joining")
	})
}

// Enroll puts a member that is about to start on the roster. It returns the claim
// that its start makes, or nil if the roster has it under this name and address.
func (nd *Node) Enroll() (claim *history.Change) {
	nd.set(func(st *State) {
		switch {
		case !st.IsMember():
			return
		case !st.OnRoster():
			claim = st.Change(history.Add)
		case st.onRoster.Name != st.Name || st.onRoster.Addr != st.Addr:
			claim = st.Change(history.Update)
		}
		st.onRoster, st.KnownAddr = st.Member(), st.Addr
	})
	return claim
}

// SetReplaces makes the node take a dead member's place when it next starts.
func (nd *Node) SetReplaces(dead history.Identity) { nd.set(func(st *State) { st.Replaces = &dead }) }

// Joined ends a join, and returns the member that the node has replaced, if any.
func (nd *Node) Joined() (replaced *history.Identity) {
	nd.set(func(st *State) {
		replaced = st.Replaces
		st.Joining, st.permit, st.Replaces = false, permit{}, nil
	})
	return replaced
}

// Replaced records that a node in another slot has taken this one's place.
func (nd *Node) Replaced(step int) {
	nd.set(func(st *State) { st.Membership, st.permit = Removed, nd.permitExit(step, "it was replaced") })
}

// Promoted gives a learner its vote.
func (nd *Node) Promoted() { nd.set(func(st *State) { st.Role = history.Voter }) }

// Readdressed records that the cluster has been told the node's address.
func (nd *Node) Readdressed() {
	nd.set(func(st *State) { st.KnownAddr, st.onRoster.Addr = st.Addr, st.Addr })
}

// Removed records that the cluster has taken the member out.
func (nd *Node) Removed() { nd.set(func(st *State) { st.Membership, st.Damaged = Removed, false }) }

// Lose marks the member as lost, and returns the claim that the cluster may or may not keep listing it.
func (nd *Node) Lose() (claim *history.Change) {
	nd.set(func(st *State) { st.Membership, claim = Lost, st.doubt() })
	return claim
}

// ReturnFromLost makes a lost node a member again. Its next start puts it back on the roster.
func (nd *Node) ReturnFromLost() {
	nd.set(func(st *State) { st.Membership, st.onRoster = Member, history.Member{} })
}

// Readmit makes a removed node a member again, and returns the claim that the cluster may or
// may not take it back.
func (nd *Node) Readmit() (claim *history.Change) {
	nd.set(func(st *State) { st.Membership, st.permit, claim = Member, permit{}, st.doubt() })
	return claim
}

func (s State) doubt() *history.Change {
	change := s.Change(history.Doubt)
	change.Member.Addr = s.KnownAddr
	return change
}

// NewIdentity says how a stopped node differs at its next start. A zero field changes nothing.
type NewIdentity struct {
	Name, Version string
	// Set holds settings for that start alone.
	Set []systems.KeyValue
	// Kind and Role apply only to a spare. They default to the system's first kind, and to the
	// usual role of the kind.
	Kind string
	Role history.Role
	// NewMember gives it a new ID, and makes it a spare that has yet to join.
	NewMember bool
	// IDFrom is the node whose ID, kind and role it takes.
	IDFrom *Node
	// CloneOf is the member whose name or ID it will run under.
	CloneOf *Node
	// OperatorError says which of the system's rules the new identity breaks, if any. The
	// node, and the member that it clones, are then permitted to exit.
	OperatorError string
}

// SetIdentity sets the identity under which the node will start.
func (nd *Node) SetIdentity(step int, id NewIdentity) {
	c := nd.cluster
	// An ID is drawn even if it goes unused, so that a seed gives later nodes the same ones.
	newID, excuse := c.newID(), nd.permitPanic(step, id.OperatorError)
	var donor State
	if id.IDFrom != nil {
		donor = id.IDFrom.State()
	}
	if id.CloneOf != nil {
		id.CloneOf.set(func(st *State) { st.permit = excuse })
	}
	nd.set(func(st *State) {
		st.Name, st.Version = cmp.Or(id.Name, st.Name), cmp.Or(id.Version, st.Version)
		st.nextSet = id.Set
		if st.Membership == Spare {
			st.Kind = cmp.Or(id.Kind, c.System.Kinds[0])
			st.Role = cmp.Or(id.Role, c.roleOf(st.Kind))
		}
		if id.IDFrom != nil {
			st.ID, st.Kind, st.Role = donor.ID, donor.Kind, donor.Role
		} else if id.NewMember {
			st.ID, st.onRoster, st.Membership = newID, history.Member{}, Spare
			st.CloneOf, st.permit, st.Damaged = "", permit{}, false
		}
		if id.OperatorError != "" {
			st.permit, st.Damaged = excuse, true
		}
		if id.CloneOf != nil {
			st.Membership, st.CloneOf, st.Damaged = Clone, id.CloneOf.Slot, false
		}
	})
}
