package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Recover is the verb "recover".
var Recover = plan.Kind{
	Verb:     "recover",
	Doc:      "force the survivors of a lost quorum into a new cluster, which goes on without the other members",
	New:      func() plan.Args { return &recovery{} },
	Effect:   history.NodeDisturbed,
	Parts:    parts,
	Changes:  true,
	Rewinds:  true,
	Groups:   []string{group},
	Generate: generateRecovery,
}

type recovery struct {
	// From are the survivors. The default is the voters that are left, or if the system takes
	// only one, the one that is furthest ahead.
	From plan.Targets `yaml:"from" short:"true"`
}

func (r *recovery) Check(s *plan.Scope) error {
	if err := s.Need(ability.Force); err != nil || s.Lacks(ability.ForceSeveral) == nil {
		return cmp.Or(err, s.Optional(r.From...))
	}
	switch len(r.From) {
	case 0:
		return nil
	case 1:
		return s.One(r.From[0])
	}
	return s.Need(ability.ForceSeveral)
}

func (r *recovery) Apply(ctx context.Context, s *steps.Step) error {
	survivors, err := r.survivors(ctx, s)
	if err != nil {
		return err
	}
	p := &procedure{heirs: survivors, leftOut: mainGroup(s.Cluster).Without(survivors...)}
	p.marks = marksOf(s.Runner).promised(survivors)
	if len(p.marks) > 0 {
		p.rewind.Kept = p.marks[0].Sent
	}
	endForce := func(context.Context, *steps.Step, *nodes.Node) error {
		for _, nd := range survivors {
			p.resumed = max(p.resumed, nd.EndForce())
		}
		return nil
	}
	return p.carryOut(ctx, s, "force a new cluster from "+survivors.String(),
		onEach(survivors, members.Stop), onEach(p.leftOut, members.KillIfRunning), p.logRewind,
		onEach(survivors, force), onEach(survivors, members.Start), onEach(survivors, members.Await), endForce)
}

func (r *recovery) survivors(ctx context.Context, s *steps.Step) (nodes.List, error) {
	c, m := s.Cluster, marksOf(s.Runner)
	fit := c.Where(func(st nodes.State) bool { return st.Voter() && st.HasData() })
	chosen, err := s.Resolve(ctx, r.From)
	switch unfit := chosen.Without(fit...); {
	case err != nil:
		return nil, err
	case len(unfit) > 0:
		return nil, steps.Skip("%s is not a voter with its data", unfit[0].Slot)
	case len(chosen) > 1 && !c.Can[ability.ForceSeveral]:
		return nil, steps.Skip("a forced cluster begins with one node, and not with %s", chosen)
	case len(chosen) == 0:
		chosen = fit.Where(func(st nodes.State) bool { return !isCasualty(s.Runner, st) })
		if running := chosen.Where(nodes.State.Running); len(running) > 0 {
			chosen = running
		}
	}
	if len(chosen) == 0 {
		return nil, steps.Skip("no voter has survived")
	}
	m.refresh(ctx, c, chosen)
	if c.Can[ability.ForceSeveral] {
		return chosen, nil
	}
	return nodes.List{slices.MaxFunc(chosen, func(a, b *nodes.Node) int {
		_, heldByA := m.of(a)
		_, heldByB := m.of(b)
		return cmp.Compare(heldByA, heldByB)
	})}, nil
}

func force(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return s.Part(forcePart).Run(func(p *steps.Step) error {
		p.Begin("prepare "+nd.Slot+" for a forced start", nd)
		conn, launch := nd.Offline()
		defer func() { _ = conn.Close() }()
		var files []systems.File
		err := steps.Ask(ctx, s.Cluster.Rules.Deadline, func(ctx context.Context) (err error) {
			files, err = conn.(systems.Forcer).Force(ctx, launch)
			return err
		})
		if err != nil {
			return err
		}
		nd.Force()
		return nd.WriteFiles(ctx, files)
	})
}
