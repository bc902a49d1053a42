package members

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
)

// joinTasks lists the tasks that add a node to the cluster, once its identity is set.
func joinTasks() []Task { return []Task{announce, Start, Await, endJoin} }

// announce makes the node a member. Where the system needs no announcement,
// the node's start does the rest.
func announce(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	if err := awaitTurnToJoin(ctx, s.Runner, nd); err != nil {
		return err
	}
	if s.Cluster.Can[ability.Announce] {
		err := request(ctx, s, announcePart, nd, nd.State().Change(history.Add), func(ctx context.Context, p *steps.Step, conn systems.Conn) error {
			id, err := conn.(systems.Announcer).Announce(ctx, nd.State().Member())
			if err == nil {
				p.Record.Change = nd.Announced(id)
			}
			return err
		})
		if err != nil {
			// If the announcement may have taken effect, the node still counts as joining, so
			// that no other node joins meanwhile.
			miss, missed := errors.AsType[*steps.Miss](err)
			nd.SetJoining(!missed || miss.Outcome == history.Unknown)
			return err
		}
	}
	nd.Admitted(s.ID())
	return nil
}

// endJoin runs once the new member serves. If it was started to replace a dead member, it has
// done so by then, and endJoin logs the old member's removal.
func endJoin(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	old := nd.Joined()
	if old == nil {
		return nil
	}
	if oldSlot := s.Cluster.Named(old.Node); oldSlot != nd {
		oldSlot.Replaced(s.ID())
	} else {
		// A successor that inherits the ID in the same slot is the same member to
		// the roster, and so nobody was removed.
		_, err := pause.Until(ctx, s.Cluster.System.Pace.Request, func() bool { return nd.State().ID != "" })
		if err != nil || old.ID != "" && nd.State().ID == old.ID {
			return err
		}
	}
	sentence := fmt.Sprintf("count %s at %s as replaced by %s", old.Name, old.Addr, nd.Slot)
	return logClaim(s, removePart, sentence, nd, nodes.State{Identity: *old}.Change(history.Remove))
}

// prepareReturn is the task before the start of a node that was removed or given up.
func prepareReturn(_ context.Context, s *steps.Step, nd *nodes.Node) error {
	switch {
	case nd.State().Membership == nodes.Lost:
		nd.ReturnFromLost()
	case s.Cluster.System.RemovedMayReturn:
		return logClaim(s, doubtPart, "let "+nd.Slot+", which was removed, join again", nd, nd.Readmit())
	}
	return nil
}

// isSerialized reports whether the adapter says that the node must not join while another one does.
func isSerialized(c *nodes.Cluster, nd *nodes.Node) bool {
	serializer, ok := c.Adapter.(systems.Serializer)
	return ok && serializer.JoinsInTurn(nd.State().Version)
}

// joinsAlone reports whether the node may join only while no other does. That holds in every
// system to which members are announced, since each announced member raises the quorum before
// it can vote.
func joinsAlone(c *nodes.Cluster, nd *nodes.Node) bool {
	return c.Can[ability.Announce] || isSerialized(c, nd)
}

// awaitTurnToJoin waits until no other node is joining, and marks this one as joining.
func awaitTurnToJoin(ctx context.Context, r *steps.Runner, nd *nodes.Node) error {
	c := r.Cluster
	for joinsAlone(c, nd) {
		ahead := claimJoin(r, nd)
		if ahead == nil {
			return nil
		}
		// Its announcement and its start each have the system's deadline.
		joined, err := pause.Until(ctx, 2*c.Rules.Deadline, func() bool { return !isJoining(c, ahead) })
		if err != nil {
			return err
		}
		if !joined {
			return steps.Skip("%s has not finished joining, and members are added one at a time", ahead.Slot)
		}
	}
	return nil
}

// claimJoin marks the node as joining, or else returns the one that is.
func claimJoin(r *steps.Runner, nd *nodes.Node) *nodes.Node {
	claiming := &changesOf(r).claiming
	claiming.Lock()
	defer claiming.Unlock()
	for _, other := range r.Cluster.All.Without(nd) {
		if isJoining(r.Cluster, other) {
			return other
		}
	}
	nd.SetJoining(true)
	return nil
}

// isJoining reports whether the node's join is still under way. It is not if the node was
// removed again, or began to serve after its step had given up.
func isJoining(c *nodes.Cluster, nd *nodes.Node) bool {
	st := nd.State()
	return st.Joining && (st.Membership == nodes.Spare || st.IsMember() && !c.Board.Serves(nd.Slot))
}

// awaitFoundersTurn delays a founder's first start until the previous founder serves, if the
// system needs that. The caller calls done once the node has started.
func awaitFoundersTurn(ctx context.Context, r *steps.Runner, nd *nodes.Node) (done func(), err error) {
	if st := nd.State(); !st.Founder || st.Boot > 0 || !isSerialized(r.Cluster, nd) {
		return func() {}, nil
	}
	shared := changesOf(r)
	shared.founding.Lock()
	previous := shared.lastFounder
	shared.lastFounder = nd
	if previous != nil {
		// A founder that never serves is for the checkers to report.
		err = steps.IgnoreMiss(r.NewStep(awaitPart.Name, "").Run(func(s *steps.Step) error {
			s.Begin("hold "+nd.Slot+" back while "+previous.Slot+" joins", nd)
			return Await(ctx, s, previous)
		}))
	}
	return shared.founding.Unlock, err
}
