package membership

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Replace is the verb "replace".
var Replace = plan.Kind{
	Verb:    "replace",
	Doc:     "kill a member, force it out, and add a new node in its place",
	New:     func() plan.Args { return &replace{} },
	Parts:   members.Parts,
	Changes: true,
	Groups:  []string{membershipGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(ability.Remove) || d.Voters < members.MinVoters || d.Room == 0 {
			return nil
		}
		d.Room--
		return []plan.Step{{Args: &replace{Node: drawVoter(d), Address: plan.Pick(d, "", "", members.Keep)}}}
	},
}

type replace struct {
	Node plan.Target `yaml:"node" short:"true"`
	// Address is "renew", the default, or "keep".
	Address plan.Word `yaml:"address"`
}

func (r *replace) Check(s *plan.Scope) error {
	return cmp.Or(s.Need(ability.Remove), s.Targets(plan.Words(string(r.Node))), s.One(r.Node),
		plan.Optional("choice", r.Address, string(members.Renew), string(members.Keep)), s.Spares(1))
}

func (r *replace) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := members.Resolve(ctx, s, plan.Targets{r.Node})
	if err != nil {
		return err
	}
	old, successor := chosen[0], s.Spares[0]
	if err := members.ReserveAway(s, old); err != nil {
		return err
	}
	id := members.Identity{Kind: old.State().Kind, Role: old.State().Role}
	// Until it is out, neither a fault nor the heal may start the old node.
	old.BeginChange()
	release := func(context.Context, *steps.Step, *nodes.Node) error {
		old.EndChange()
		return nil
	}
	tasks := []members.Task{members.For(old, members.Kill), members.Vacate(old), release}
	if r.Address == members.Keep {
		tasks = append(tasks, members.Move(old))
	}
	// The step's name goes to the successor, which is what later steps care about.
	s.Bind(s.Spares)
	s.Begin("replace "+old.Slot+" with "+successor.Slot, old, successor)
	return s.Probed("the successor serves", members.CarryOut(ctx, s, successor, slices.Concat(tasks, id.Tasks(s.Cluster, successor))...))
}
