package members

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// StartFounders starts each node once what its role depends on is there. After the
// deadline it starts the rest all the same, so that the verdict names what is wrong.
func StartFounders(ctx context.Context, r *steps.Runner, waiting nodes.List) error {
	c, founders := r.Cluster, slices.Clone(waiting)
	isReady := func(nd *nodes.Node) bool {
		return !slices.ContainsFunc(c.System.Role(nd.State().Kind).After, func(d systems.Dependency) bool {
			return len(founders.Where(func(st nodes.State) bool {
				return st.Kind == d.Kind && (st.Boot == 0 || d.Serving && !c.Board.Serves(st.Node))
			})) > 0
		})
	}
	for giveUp := time.Now().Add(c.Rules.Deadline); len(waiting) > 0; {
		next := 0
		_, err := pause.Until(ctx, time.Until(giveUp), func() bool {
			next = slices.IndexFunc(waiting, isReady)
			return next >= 0
		})
		next = max(next, 0)
		if err == nil {
			err = StartAsOwnStep(ctx, r, waiting[next])
		}
		if err != nil {
			return err
		}
		waiting = slices.Delete(waiting, next, next+1)
	}
	return nil
}

// SetUp sends the system's set-up request, if it has one, until that succeeds. If it never
// does, the clients would fail for a reason that is not the system's, so that is an error.
func SetUp(ctx context.Context, r *steps.Runner) error {
	c := r.Cluster
	able := func(st nodes.State) bool { return st.MemberUp() && workloads.Has[systems.Preparer](st.Conn) }
	if len(c.Where(able)) == 0 {
		return nil
	}
	return r.NewStep("setup", "").Run(func(s *steps.Step) error {
		s.Begin("set the cluster up")
		why := errors.New("no node that takes it is up")
		for deadline := time.Now().Add(c.Rules.Deadline); time.Now().Before(deadline); {
			for _, nd := range c.All {
				st := nd.State()
				if !able(st) {
					continue
				}
				bounded, cancel := context.WithTimeout(ctx, c.Rules.Deadline)
				err := st.Conn.(systems.Preparer).Prepare(bounded)
				cancel()
				if err == nil {
					return s.Probed("it succeeded on "+nd.Slot, nil)
				}
				why = fmt.Errorf("on %s: %w", nd.Slot, err)
			}
			if err := pause.For(ctx, c.Rules.Poll); err != nil {
				return err
			}
		}
		return fmt.Errorf("the set-up request did not succeed within %v: %w", c.Rules.Deadline, why)
	})
}
