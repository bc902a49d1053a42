package nemesis

import (
	"context"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// This file keeps changes of membership within the rules that quorum systems
// share. A step that broke them could stop a correct cluster for good.

// leastVoters is the smallest cluster that keeps its quorum with one voter away.
const leastVoters = 3

// dispensable misses unless the other voters can agree to a change while these
// nodes are down, along with those that other changes have taken away.
func (n *Nemesis) dispensable(away ...*node) error {
	voters := n.where(state.voter)
	if len(without(voters, away...)) == len(voters) {
		return nil
	}
	missing := n.where(func(st state) bool { return st.voter() && (st.away || slices.Contains(slotsOf(away), st.Node)) })
	counted := len(voters)
	for _, nd := range n.where(func(st state) bool { return st.standing == lost && st.role == history.Voter }) {
		// An eviction takes time, and a quorum.
		if !n.rules.EvictsUnreachable || n.cfg.System.LostKeepVotes || !n.seenAs(nd, plan.Absent) {
			counted++
		}
	}
	if len(voters)-len(missing) <= counted/2 {
		return skip("a cluster of %d voters has no quorum without %s", counted, list(missing))
	}
	return nil
}

// takeAway claims dispensable nodes for a change. carryOut gives them back.
func (n *Nemesis) takeAway(nodes ...*node) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if err := n.dispensable(nodes...); err != nil {
		return err
	}
	for _, nd := range nodes {
		nd.set(func(st *state) { st.away = true })
	}
	return nil
}

// addsInTurn reports whether the node may join only while no other does. That is
// so wherever members are announced: each raises the quorum before it can vote.
func (n *Nemesis) addsInTurn(nd *node) bool { return n.can[announcing] || n.joinsInTurn(nd) }

// awaitTurnToJoin waits until no other node is joining, and marks this one as joining.
func (n *Nemesis) awaitTurnToJoin(ctx context.Context, nd *node) error {
	for n.addsInTurn(nd) {
		ahead := n.claimJoin(nd)
		if ahead == nil {
			return nil
		}
		// Its announcement and its start each have the system's deadline.
		joined, err := pause.Until(ctx, 2*n.rules.Deadline, func() bool { return !n.joining(ahead) })
		if err != nil {
			return err
		}
		if !joined {
			return skip("%s has not finished joining, and members are added one at a time", ahead.slot)
		}
	}
	return nil
}

// claimJoin marks the node as joining, or else returns the one that is.
func (n *Nemesis) claimJoin(nd *node) *node {
	n.changing.Lock()
	defer n.changing.Unlock()
	for _, other := range without(n.nodes, nd) {
		if n.joining(other) {
			return other
		}
	}
	nd.set(func(st *state) { st.joining = true })
	return nil
}

// joining is false for a newcomer that was taken out again, or came to serve after its step had given up.
func (n *Nemesis) joining(nd *node) bool {
	st := nd.get()
	return st.joining && (st.standing == spare || st.standing == member && !n.cfg.Board.serves(nd.slot))
}

// awaitTurnToFound holds a founder's first start back until the founder before it
// serves, if the system needs that. The caller calls done once the node has started.
func (n *Nemesis) awaitTurnToFound(ctx context.Context, nd *node) (done func(), err error) {
	if st := nd.get(); !st.founder || st.Boot > 0 || !n.joinsInTurn(nd) {
		return func() {}, nil
	}
	n.founding.Lock()
	previous := n.lastFounder
	n.lastFounder = nd
	if previous != nil {
		// A founder that never serves is for the checkers to report.
		err = failure(n.own("await").run(func(s *step) error {
			s.begin("hold "+nd.slot+" back while "+previous.slot+" joins", nd)
			return awaitTask(ctx, s, previous)
		}))
	}
	return n.founding.Unlock, err
}
