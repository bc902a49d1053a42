package members

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Heal is the final heal. It undoes the faults, starts the members that are down, finishes
// half-done changes, and replaces members that cannot rejoin.
func Heal(ctx context.Context, r *steps.Runner) error {
	c := r.Cluster
	if err := r.UndoAll(ctx); err != nil {
		return err
	}
	down := c.Where(func(st nodes.State) bool { return st.IsMember() && !st.Busy && !st.Up() })
	err := steps.Each(down, func(nd *nodes.Node) error {
		nd.SuspectDamage()
		return StartAsOwnStep(ctx, r, nd)
	})
	if err != nil {
		return err
	}
	// All at once, since a system may refuse one change until another is made.
	var g errgroup.Group
	g.Go(func() error { return steps.IgnoreMiss(Resume(ctx, r)) })
	for _, nd := range c.Where(func(st nodes.State) bool { return !st.Busy }) {
		switch st := nd.State(); {
		case st.IsMember() && st.Damaged:
			g.Go(func() error { return runHealStep(ctx, r, nd, replaceIfBroken) })
		case st.Membership == nodes.Lost && c.Can[ability.Remove] && !c.Rules.EvictsUnreachable && !hasSuccessor(c, nd):
			g.Go(func() error { return runHealStep(ctx, r, nd, removeLost) })
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	stranded := c.Where(func(st nodes.State) bool { return st.IsMember() && !st.Running() && st.DownBy != 0 })
	err = steps.Each(stranded, func(nd *nodes.Node) error { return runHealStep(ctx, r, nd, giveUp) })
	return cmp.Or(err, finishDowngrade(ctx, r))
}

// runHealStep runs a task as a step of the final heal. If the system refuses, that is only
// recorded, for the checkers to judge.
func runHealStep(ctx context.Context, r *steps.Runner, nd *nodes.Node, mend Task) error {
	return steps.IgnoreMiss(r.NewStep(mendPart.Name, "").Run(func(s *steps.Step) error { return mend(ctx, s, nd) }))
}

// Mend waits for a damaged member to rejoin, and replaces it if it cannot, without waiting for
// the final heal. It is logged as a part of s.
func Mend(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return steps.IgnoreMiss(s.Part(mendPart).Run(func(p *steps.Step) error { return replaceIfBroken(ctx, p, nd) }))
}

// replaceIfBroken replaces a damaged member that cannot rejoin, in its own slot.
func replaceIfBroken(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	s.Begin("see that "+nd.Slot+" rejoins, or replace it", nd)
	if err := Await(ctx, s, nd); !steps.IsMiss(err) {
		return err
	}
	if err := checkQuorums(s.Cluster, nd); err != nil {
		return err
	}
	successor := Identity{ID: Source{Renewed: true}, Data: Source{Renewed: true}}
	return CarryOut(ctx, s, nd, slices.Concat([]Task{Kill}, successor.Tasks(s.Cluster, nd))...)
}

func removeLost(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	s.Begin("take out "+nd.Slot+", which is lost", nd)
	return Remove(ctx, s, nd)
}

// hasSuccessor reports whether a node is still taking this one's place by
// starting. Removing the member would leave it nothing to replace.
func hasSuccessor(c *nodes.Cluster, nd *nodes.Node) bool {
	return len(c.Where(func(st nodes.State) bool { return st.Replaces != nil && st.Replaces.Node == nd.Slot })) > 0
}

// giveUp marks as lost a member that a refused change has left stopped. The harness stopped
// it, so the checkers must not report that it does not answer.
func giveUp(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	s.Begin("leave "+nd.Slot+" stopped, since its change was refused", nd)
	return Lose(ctx, s, nd)
}

// FinalJoin adds a fresh node, in the last slot, and records whether it came to serve.
func FinalJoin(ctx context.Context, r *steps.Runner) error {
	c := r.Cluster
	if !c.Can[plan.Growing] {
		return nil
	}
	nd := c.All[len(c.All)-1]
	var id Identity
	if leader := c.Leader(); leader != nil {
		// After an upgrade, the cluster would rightly refuse the old version.
		id.Version = leader.State().Version
	}
	return steps.IgnoreMiss(r.NewStep(history.VerbCanJoin, history.FinalJoin).Run(func(s *steps.Step) error {
		if len(c.Where(func(st nodes.State) bool { return st.Voter() && c.Board.Serves(st.Node) })) == 0 {
			return steps.Skip("no member serves, so there is no cluster to join")
		}
		if to := changesOf(r).pendingDowngrade(); to != "" {
			return steps.Skip("the downgrade to %s is unfinished", to)
		}
		s.Begin("add the fresh node "+nd.Slot, nd)
		err := CarryOut(ctx, s, nd, id.Tasks(c, nd)...)
		if miss, missed := errors.AsType[*steps.Miss](err); missed && miss.Outcome != history.Skipped {
			return steps.Fail("%s", miss.Reason)
		}
		return err
	}))
}
