package members

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// ChangeVersion begins a step that restarts members on the version to, one at a time. It
// restarts count of the members that run another version, or all of them if count is 0.
func ChangeVersion(ctx context.Context, s *steps.Step, to string, count int) error {
	c, shared := s.Cluster, changesOf(s.Runner)
	chosen := notOnVersion(c, to)
	if count > 0 {
		chosen = chosen[:min(count, len(chosen))]
	}
	if len(chosen) == 0 {
		if to == c.Scenario.Version {
			return steps.Skip("every member runs %s already", to)
		}
		// Earlier steps have replaced the remaining members with nodes on this version.
		s.Begin("see that every member runs " + to)
		return nil
	}
	s.Begin(fmt.Sprintf("%s %s to %s", s.Record.Verb, chosen, to), chosen...)
	if err := awaitReadyFor(ctx, s, to); err != nil {
		return err
	}
	// The version is set before the stop, so that it applies whichever step starts the node next.
	setVersion := func(_ context.Context, _ *steps.Step, nd *nodes.Node) error {
		nd.SetVersion(to)
		return nil
	}
	for _, nd := range chosen {
		if err := CarryOut(ctx, s, nd, setVersion, Stop, Start, Await); err != nil {
			return err
		}
	}
	if shared.pendingDowngrade() == to && len(notOnVersion(c, to)) == 0 {
		shared.setDowngrade("")
	}
	return s.Probed("each node served on "+to, nil)
}

// notOnVersion lists the members on another version in the order that operators are
// told to take them: kind by kind, and the leader last of its kind.
func notOnVersion(c *nodes.Cluster, version string) nodes.List {
	list, leader := c.Where(func(st nodes.State) bool { return st.IsMember() && st.Version != version }), c.Leader()
	rank := func(nd *nodes.Node) int {
		rank := 2 * slices.Index(c.System.Kinds, nd.State().Kind)
		if nd == leader {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(list, func(a, b *nodes.Node) int { return rank(a) - rank(b) })
	return list
}

// awaitReadyFor waits until the cluster lets members run a version. For an upgrade one
// member's word is enough. For a downgrade every member must be ready, since each has its own
// data to convert.
func awaitReadyFor(ctx context.Context, s *steps.Step, version string) error {
	c := s.Cluster
	oldest := c.MemberVersions()[0]
	if !c.Can[ability.AgreeVersions] || servers.MinorsApart(oldest, version) == 0 {
		return nil
	}
	backwards := servers.Compare(version, oldest) < 0
	if backwards {
		changesOf(s.Runner).setDowngrade(version)
	}
	ask := func(nd *nodes.Node) error {
		versioner, ok := nd.State().Conn.(systems.Versioner)
		if !ok {
			return errors.New("it is not running")
		}
		return steps.Ask(ctx, c.System.Pace.Request, func(ctx context.Context) error { return versioner.ReadyFor(ctx, version, oldest) })
	}
	return s.Part(preparePart).Run(func(p *steps.Step) error {
		p.Begin("make the cluster ready for " + version)
		for deadline := time.Now().Add(c.Rules.Deadline); ; {
			var notReady error
			for _, nd := range c.Where(nodes.State.IsMember) {
				if err := ask(nd); err != nil {
					notReady = steps.Fail("%s is not ready for %s: %v", nd.Slot, version, err)
				} else if !backwards {
					return nil
				}
			}
			if notReady == nil {
				return nil
			}
			if err := pause.For(ctx, retryPause); err != nil {
				return err
			}
			if time.Now().After(deadline) {
				return notReady
			}
		}
	})
}

// finishDowngrade completes a downgrade that the plan left half done, since until then a
// cluster may admit no member of either version.
func finishDowngrade(ctx context.Context, r *steps.Runner) error {
	shared := changesOf(r)
	to := shared.pendingDowngrade()
	if to == "" || len(notOnVersion(r.Cluster, to)) == 0 {
		shared.setDowngrade("")
		return nil
	}
	return steps.IgnoreMiss(r.NewStep("downgrade", "").Run(func(s *steps.Step) error { return ChangeVersion(ctx, s, to, 0) }))
}

func (c *changes) pendingDowngrade() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.downgrade
}

func (c *changes) setDowngrade(version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.downgrade = version
}
