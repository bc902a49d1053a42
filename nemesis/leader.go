package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// mostElections gives one of two followers better than a 99.9% chance to win once.
const mostElections = 12

var moveLeaderKind = plan.Kind{
	Verb:    "move-leader",
	Doc:     "make a node the leader: by a handover, or by deposing leaders until it wins",
	New:     func() plan.Args { return &moveLeader{} },
	Changes: true,
	// The leader is the one member that every other must be able to find.
	Exposes: true,
	Groups:  []string{membershipGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(leading, electing) || d.Voters < leastVoters {
			return nil
		}
		return []plan.Step{{Args: &moveLeader{}}}
	},
}

type moveLeader struct {
	// To is the next leader. Without it, any other voter will do.
	To plan.Target `yaml:"to" short:"true"`
}

func (m *moveLeader) Check(s *plan.Scope) error { return cmp.Or(s.Need(electing), s.One(m.To)) }

func (m *moveLeader) apply(ctx context.Context, s *step) error {
	deadline := time.Now().Add(s.n.rules.Deadline)
	first, err := s.resolveOne(ctx, plan.Leader)
	if err != nil {
		return err
	}
	target := m.To
	if target == "" {
		target = plan.Follower
	}
	to, err := s.resolveOne(ctx, target)
	if err != nil {
		return err
	}
	if m.To == "" && !s.n.can[handingOver] {
		s.begin("depose the leader "+first.slot, first)
		return s.probed("another node leads", s.depose(ctx, first, deadline))
	}
	if err := s.n.electable(ctx, to); err != nil {
		return err
	}
	s.begin("make "+to.slot+" the leader", to)
	var tries int
	for {
		var leader *node
		_, err := pause.Until(ctx, time.Until(deadline), func() bool { leader = s.n.leader(); return leader != nil })
		switch {
		case err != nil:
			return err
		case leader == to:
			return s.probed(to.slot+" says that it leads", nil)
		case leader == nil || tries == mostElections || time.Now().After(deadline):
			return &miss{history.Fail, fmt.Sprintf("%s does not lead after %s", to.slot, text.Plural(tries, "attempt"))}
		case s.n.can[handingOver]:
			err = s.handOver(ctx, leader, to, deadline)
		default:
			err = s.depose(ctx, leader, deadline)
		}
		if failure(err) != nil {
			return err
		}
		tries++
	}
}

// electable misses for a node that cannot win. A system may withhold a voter's
// vote, which only the views tell, and those lag behind a promotion.
func (n *Nemesis) electable(ctx context.Context, nd *node) error {
	switch st := nd.get(); {
	case !st.voter():
		return skip("%s is not a voter", nd.slot)
	case !st.running():
		return skip("%s is not running", nd.slot)
	}
	votes, err := pause.Until(ctx, 4*n.rules.Poll, func() bool { return !n.seenAs(nd, plan.Learner) })
	if err == nil && !votes {
		return skip("%s is not a voter: the other members list it without a vote", nd.slot)
	}
	return err
}

func (s *step) handOver(ctx context.Context, leader, to *node, deadline time.Time) error {
	n := s.n
	err := s.part("hand-over").run(func(p *step) error {
		p.begin("ask "+leader.slot+" to hand over to "+to.slot, leader, to)
		mover, ok := leader.get().conn.(systems.LeaderMover)
		if !ok {
			return skip("%s has exited", leader.slot)
		}
		return n.ask(ctx, min(n.cfg.System.Pace.Request, time.Until(deadline)), func(ctx context.Context) error { return mover.MoveLeader(ctx, to.get().member()) })
	})
	if failure(err) != nil {
		return err
	}
	_, err = pause.Until(ctx, min(4*n.rules.Poll, time.Until(deadline)), func() bool { return n.leader() == to })
	return err
}

// depose cuts the leader's election port until another node leads. Other
// traffic flows, so no failure detector is upset.
func (s *step) depose(ctx context.Context, leader *node, deadline time.Time) error {
	n, side := s.n, []*node{leader}
	p := s.part("partition")
	p.rec.Fault, p.rec.Lasts = true, true
	only := traffic{Ports: n.cfg.System.Ports[:1]}
	rule := only.rule()
	rule.Action = cluster.Reset
	err := p.run(func(p *step) error {
		return p.impair(ctx, "cut "+leader.slot+" from the rest"+only.suffix(), side, bothWays(side, n.nodes), rule)
	})
	if p.lasting != nil {
		n.track(p)
	}
	if err != nil {
		return err
	}
	deposed, err := pause.Until(ctx, min(n.rules.Deadline/3, time.Until(deadline)), func() bool {
		now := n.leader()
		return now != nil && now != leader
	})
	if err := cmp.Or(err, n.undo(ctx, func(f *fault) bool { return f == p.lasting })); err != nil {
		return err
	}
	if !deposed {
		return &miss{history.Fail, "no other node became the leader"}
	}
	// The old leader must catch up, or the next election lacks its vote.
	return pause.For(ctx, min(2*n.rules.Poll, time.Until(deadline)))
}
