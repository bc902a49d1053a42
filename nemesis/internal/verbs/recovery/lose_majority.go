package recovery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// LoseMajority is the verb "lose-majority".
var LoseMajority = plan.Kind{
	Verb:    "lose-majority",
	Doc:     "kill so many voters that there is no quorum; they stay down until a recovery leaves them out, or else until the final heal",
	New:     func() plan.Args { return &loseMajority{} },
	Parts:   members.Parts,
	Changes: true,
}

type loseMajority struct {
	// Nodes defaults to a majority of the voters.
	Nodes plan.Targets `yaml:"nodes" short:"true"`
	// Sparing are nodes that the default must not choose.
	Sparing plan.Targets `yaml:"sparing"`
}

// casualties maps each node that lose-majority has killed to the boot that it ended.
type casualties struct{ sync.Map }

func isCasualty(r *steps.Runner, st nodes.State) bool {
	boot, _ := steps.Shared[casualties](r).Load(st.Node)
	return boot == st.Boot
}

func (l *loseMajority) Check(s *plan.Scope) error {
	if len(l.Nodes) > 0 && len(l.Sparing) > 0 {
		return errors.New(`give either the "nodes" to lose, or those that it is "sparing"`)
	}
	if slices.Equal(l.Nodes, plan.Targets{plan.Minority}) {
		return errors.New(`a minority does not cost the quorum: use the step "lose"`)
	}
	return cmp.Or(s.Optional(l.Nodes...), s.Optional(l.Sparing...))
}

func (l *loseMajority) Apply(ctx context.Context, s *steps.Step) error {
	c, targets := s.Cluster, l.Nodes
	if len(targets) == 0 {
		targets = plan.Targets{plan.Majority}
	}
	spared, err := s.Resolve(ctx, l.Sparing)
	if err != nil {
		return err
	}
	lost, err := s.Resolve(ctx, targets, spared...)
	if err != nil {
		return err
	}
	voters := c.Where(nodes.State.Voter)
	left := voters.Without(lost...)
	if len(left) > len(voters)/2 {
		return steps.Skip("a cluster of %d voters keeps its quorum without %s", len(voters), lost)
	}
	if c.Can[ability.Force] {
		marksOf(s.Runner).refresh(ctx, c, left)
	}
	s.Begin("lose "+lost.String()+", and the quorum", lost...)
	return s.Probed("the processes are gone", steps.Each(lost, func(nd *nodes.Node) error {
		steps.Shared[casualties](s.Runner).Store(nd.Slot, nd.State().Boot)
		return members.Kill(ctx, s, nd)
	}))
}
