package nemesis

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Heal gives the cluster every chance to be whole again: it undoes the faults,
// starts the members that are down, finishes half-done changes, and replaces
// what cannot rejoin. It belongs to the harness, so no plan can leave it out.
func (n *Nemesis) Heal(ctx context.Context) error {
	if err := n.Undo(ctx); err != nil {
		return err
	}
	down := n.where(func(st state) bool { return st.standing == member && !st.busy && !st.up() })
	err := each(down, func(nd *node) error {
		// One that its clone has brought down may not get up again.
		nd.set(func(st *state) { st.damaged = st.damaged || st.permit.panics })
		return n.own("start").start(ctx, nd)
	})
	if err != nil {
		return err
	}
	// All at once, since a system may refuse one change until another is made.
	var g errgroup.Group
	g.Go(func() error { return failure(n.resume(ctx)) })
	for _, nd := range n.where(func(st state) bool { return !st.busy }) {
		switch st := nd.get(); {
		case st.standing == member && st.damaged:
			g.Go(func() error { return failure(n.own("mend").run(func(s *step) error { return s.mend(ctx, nd) })) })
		case st.standing == lost && n.can[removing] && !n.rules.EvictsUnreachable && !n.hasSuccessor(nd):
			g.Go(func() error {
				return failure(n.own("mend").run(func(s *step) error {
					s.begin("take out "+nd.slot+", which is lost", nd)
					return removeTask(ctx, s, nd)
				}))
			})
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return cmp.Or(n.giveUp(ctx), n.finishDowngrade(ctx))
}

// hasSuccessor reports whether a node is still taking this one's place by
// starting. Removing the member would leave it nothing to replace.
func (n *Nemesis) hasSuccessor(nd *node) bool {
	return len(n.where(func(st state) bool { return st.replaces != nil && st.replaces.Node == nd.slot })) > 0
}

// mend replaces a damaged member that cannot rejoin, in its own slot.
func (s *step) mend(ctx context.Context, nd *node) error {
	s.begin("see that "+nd.slot+" rejoins, or replace it", nd)
	err := awaitTask(ctx, s, nd)
	if err == nil || failure(err) != nil {
		return err
	}
	if err := s.n.dispensable(nd); err != nil {
		return err
	}
	successor := recipe{id: source{renewed: true}, data: source{renewed: true}}
	return s.carryOut(ctx, nd, slices.Concat([]task{killTask}, successor.tasks(s.n, nd))...)
}

// giveUp puts in doubt the members that a refused change has left stopped. They
// are down by the harness's doing, so their silence must be no finding.
func (n *Nemesis) giveUp(ctx context.Context) error {
	stranded := n.where(func(st state) bool { return st.standing == member && !st.running() && st.downBy != 0 })
	return each(stranded, func(nd *node) error {
		return n.own("mend").run(func(s *step) error {
			s.begin("leave "+nd.slot+" stopped, since its change was refused", nd)
			return loseTask(ctx, s, nd)
		})
	})
}

// CanJoin adds a fresh node, in the last slot, and records whether it came to serve.
func (n *Nemesis) CanJoin(ctx context.Context) error {
	if !n.can[plan.Growing] {
		return nil
	}
	nd := n.nodes[len(n.nodes)-1]
	var r recipe
	if leader := n.leader(); leader != nil {
		// After an upgrade, the cluster would rightly refuse the old version.
		r.version = leader.get().Version
	}
	return failure(n.own(history.VerbCanJoin).run(func(s *step) error {
		if len(n.where(func(st state) bool { return st.voter() && n.cfg.Board.serves(st.Node) })) == 0 {
			return skip("no member serves, so there is no cluster to join")
		}
		if to := n.pendingDowngrade(); to != "" {
			return skip("the downgrade to %s is unfinished", to)
		}
		s.begin("add the fresh node "+nd.slot, nd)
		err := s.carryOut(ctx, nd, r.tasks(n, nd)...)
		if m := new(miss); errors.As(err, &m) && m.outcome != history.Skipped {
			return &miss{history.Fail, m.reason}
		}
		return err
	}))
}
