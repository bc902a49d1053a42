package membership

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// mostElections gives one of two followers better than a 99.9% chance to win once.
const mostElections = 12

var (
	handOverPart  = steps.Part{Name: "hand-over"}
	partitionPart = steps.Part{Name: "partition", Effect: history.LinksCut}
)

// MoveLeader is the verb "move-leader".
var MoveLeader = plan.Kind{
	Verb:    "move-leader",
	Doc:     "make a node the leader: by a handover, or by deposing leaders until it wins",
	New:     func() plan.Args { return &moveLeader{} },
	Parts:   steps.PartNames(handOverPart, partitionPart),
	Changes: true,
	// The leader is the one member that every other must be able to find.
	Exposes: true,
	Groups:  []string{membershipGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(ability.NameLeader, ability.MoveLeader) || d.Voters < members.MinVoters {
			return nil
		}
		return []plan.Step{{Args: &moveLeader{}}}
	},
}

type moveLeader struct {
	// To is the next leader. Without it, any other voter will do.
	To plan.Target `yaml:"to" short:"true"`
}

func (m *moveLeader) Check(s *plan.Scope) error {
	return cmp.Or(s.Need(ability.MoveLeader), s.One(m.To))
}

func (m *moveLeader) Apply(ctx context.Context, s *steps.Step) error {
	deadline := time.Now().Add(s.Cluster.Rules.Deadline)
	first, err := s.ResolveOne(ctx, plan.Leader)
	if err != nil {
		return err
	}
	to, err := s.ResolveOne(ctx, cmp.Or(m.To, plan.Follower))
	if err != nil {
		return err
	}
	if m.To == "" && !s.Cluster.Can[ability.HandOver] {
		s.Begin("depose the leader "+first.Slot, first)
		return s.Probed("another node leads", depose(ctx, s, first, deadline))
	}
	if err := checkElectable(ctx, s.Cluster, to); err != nil {
		return err
	}
	s.Begin("make "+to.Slot+" the leader", to)
	var tries int
	for {
		var leader *nodes.Node
		_, err := pause.Until(ctx, time.Until(deadline), func() bool { leader = s.Cluster.Leader(); return leader != nil })
		switch {
		case err != nil:
			return err
		case leader == to:
			return s.Probed(to.Slot+" says that it leads", nil)
		case leader == nil || tries == mostElections || time.Now().After(deadline):
			return steps.Fail("%s does not lead after %s", to.Slot, text.Plural(tries, "attempt"))
		case s.Cluster.Can[ability.HandOver]:
			err = handOver(ctx, s, leader, to, deadline)
		default:
			err = depose(ctx, s, leader, deadline)
		}
		if steps.IgnoreMiss(err) != nil {
			return err
		}
		tries++
	}
}

// checkElectable misses for a node that cannot win. A system may withhold a voter's
// vote, which only the views tell, and those lag behind a promotion.
func checkElectable(ctx context.Context, c *nodes.Cluster, nd *nodes.Node) error {
	switch st := nd.State(); {
	case !st.Voter():
		return steps.Skip("%s is not a voter", nd.Slot)
	case !st.Running():
		return steps.Skip("%s is not running", nd.Slot)
	}
	if !c.SeenAs(nd, plan.Learner) {
		return nil
	}
	// A poll that fails shows no learner either, so only a view of the vote counts.
	votes, err := pause.Until(ctx, 4*c.Rules.Poll, func() bool { return c.SeenAs(nd, string(history.Voter)) })
	if err == nil && !votes {
		return steps.Skip("%s is not a voter: the other members list it without a vote", nd.Slot)
	}
	return err
}

func handOver(ctx context.Context, s *steps.Step, leader, to *nodes.Node, deadline time.Time) error {
	c := s.Cluster
	err := s.Part(handOverPart).Run(func(p *steps.Step) error {
		p.Begin("ask "+leader.Slot+" to hand over to "+to.Slot, leader, to)
		mover, ok := leader.State().Conn.(systems.LeaderMover)
		if !ok {
			return steps.Skip("%s has exited", leader.Slot)
		}
		return steps.Ask(ctx, min(c.System.Pace.Request, time.Until(deadline)), func(ctx context.Context) error { return mover.MoveLeader(ctx, to.State().Member()) })
	})
	if steps.IgnoreMiss(err) != nil {
		return err
	}
	_, err = pause.Until(ctx, min(4*c.Rules.Poll, time.Until(deadline)), func() bool { return c.Leader() == to })
	return err
}

// depose cuts the leader's election port until another node leads. Other
// traffic flows, so no failure detector is upset.
func depose(ctx context.Context, s *steps.Step, leader *nodes.Node, deadline time.Time) error {
	c, side := s.Cluster, nodes.List{leader}
	rule := cluster.Rule{Action: cluster.Reset, Ports: c.System.Role(leader.State().Kind).Ports[:1]}
	cut := s.Part(partitionPart)
	cut.Record.Fault, cut.Record.Lasts = true, true
	err := cut.Run(func(p *steps.Step) error {
		sentence := fmt.Sprintf("cut %s from the rest, on port %d", leader.Slot, rule.Ports[0])
		return p.ImpairLinks(ctx, sentence, side, nodes.BothWays(side, c.All), rule)
	})
	if err != nil {
		return err
	}
	deposed, err := pause.Until(ctx, min(c.Rules.Deadline/3, time.Until(deadline)), func() bool {
		now := c.Leader()
		return now != nil && now != leader
	})
	if err := cmp.Or(err, s.Runner.Undo(ctx, func(cause *steps.Step) bool { return cause == cut })); err != nil {
		return err
	}
	if !deposed {
		return steps.Fail("no other node became the leader")
	}
	// The old leader must catch up, or the next election lacks its vote.
	return pause.For(ctx, min(2*c.Rules.Poll, time.Until(deadline)))
}
