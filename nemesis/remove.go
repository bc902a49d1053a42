package nemesis

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// departure is the argument of the verbs that take members out.
type departure struct{ onNodes }

func (d *departure) Check(s *plan.Scope) error {
	return cmp.Or(s.Need(removing), s.Targets(d.Nodes))
}

// generateDeparture shrinks a cluster that can spare a voter. Half the time, a
// node that kept its data then comes back.
func generateDeparture(keepsData bool, args func(departure) plan.Args) func(*plan.Draft) []plan.Step {
	return func(d *plan.Draft) []plan.Step {
		if !d.Can(removing) || d.Voters <= leastVoters {
			return nil
		}
		d.Voters--
		steps := []plan.Step{{Args: args(departure{onNodes{aVoter(d)}})}}
		if keepsData && d.Rand.IntN(2) == 0 {
			steps[0].As = d.Name("gone")
			back := &bringBack{onNodes{plan.Targets{steps[0].As}}}
			steps = append(steps, plan.Step{Verb: "bring-back", Args: back, When: &plan.Trigger{Delay: d.Length()}})
		}
		return steps
	}
}

func aVoter(d *plan.Draft) plan.Targets {
	switch {
	case d.Can(leading):
		return plan.Targets{plan.Pick[plan.Target](d, plan.Leader, plan.Follower, plan.Follower)}
	case len(d.Kinds) > 1:
		return plan.Targets{plan.Target(d.Kinds[0])}
	}
	return plan.Targets{plan.Any}
}

// leaveTasks take a running member out in good order.
func (n *Nemesis) leaveTasks() []task {
	if n.can[leaving] {
		return []task{leaveTask, stopTask, removeTask}
	}
	return []task{removeTask, stopTask}
}

var leaveKind = plan.Kind{
	Verb:     "leave",
	Doc:      "take running members out in good order; they keep their data",
	New:      func() plan.Args { return &leave{} },
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateDeparture(true, func(d departure) plan.Args { return &leave{d} }),
}

type leave struct{ departure }

func (l *leave) apply(ctx context.Context, s *step) error {
	return s.inTurn(ctx, l.onNodes, "have %s leave", func(*node) []task { return s.n.leaveTasks() })
}

var decommissionKind = plan.Kind{
	Verb:     "decommission",
	Doc:      "have members leave, then delete their data",
	New:      func() plan.Args { return &decommission{} },
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateDeparture(false, func(d departure) plan.Args { return &decommission{d} }),
}

type decommission struct{ departure }

func (d *decommission) apply(ctx context.Context, s *step) error {
	return s.inTurn(ctx, d.onNodes, "decommission %s", func(*node) []task { return append(s.n.leaveTasks(), wipeTask) })
}

var removeKind = plan.Kind{
	Verb:     "remove",
	Doc:      "kill members, then force them out through another",
	New:      func() plan.Args { return &remove{} },
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateDeparture(true, func(d departure) plan.Args { return &remove{d} }),
}

type remove struct{ departure }

func (r *remove) apply(ctx context.Context, s *step) error {
	return s.inTurn(ctx, r.onNodes, "force %s out", func(*node) []task { return []task{killTask, removeTask} })
}

var loseKind = plan.Kind{
	Verb:    "lose",
	Doc:     "kill members for good, and tell nobody",
	New:     func() plan.Args { return &lose{} },
	Changes: true,
	Groups:  []string{identityGroup},
	// What a scheduler does: a machine dies, and another starts with no ceremony.
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(evicting) || d.Voters < leastVoters || d.Room == 0 {
			return nil
		}
		d.Room--
		lost := d.Name("lost")
		return []plan.Step{{Args: &lose{onNodes{aVoter(d)}}, As: lost}, {Verb: "join", Args: &join{Count: 1, Address: plan.Pick(d, "", lost)}}}
	},
}

type lose struct{ onNodes }

func (l *lose) apply(ctx context.Context, s *step) error {
	return s.inTurn(ctx, l.onNodes, "kill %s for good", func(*node) []task { return []task{killTask, loseTask} })
}

var replaceKind = plan.Kind{
	Verb:    "replace",
	Doc:     "kill a member, force it out, and add a new node in its place",
	New:     func() plan.Args { return &replace{} },
	Changes: true,
	Groups:  []string{membershipGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(removing) || d.Voters < leastVoters || d.Room == 0 {
			return nil
		}
		d.Room--
		return []plan.Step{{Args: &replace{Node: aVoter(d)[0], Address: plan.Pick(d, "", "", keep)}}}
	},
}

type replace struct {
	Node plan.Target `yaml:"node" short:"true"`
	// Address is "renew", the default, or "keep".
	Address plan.Word `yaml:"address"`
}

func (r *replace) Check(s *plan.Scope) error {
	return cmp.Or(s.Need(removing), s.Targets(plan.Words(string(r.Node))), s.One(r.Node),
		plan.Optional("choice", r.Address, string(renew), string(keep)), s.Spares(1))
}

func (r *replace) apply(ctx context.Context, s *step) error {
	nodes, err := s.members(ctx, onNodes{plan.Targets{r.Node}})
	if err != nil {
		return err
	}
	old, successor := nodes[0], s.spares[0]
	if err := s.n.takeAway(old); err != nil {
		return err
	}
	st := old.get()
	rec := recipe{kind: st.Kind, role: st.role}
	// Until it is out, neither a fault nor the heal may start the old node.
	old.set(func(st *state) { st.busy = true })
	release := func(context.Context, *step, *node) error {
		old.set(func(st *state) { st.busy, st.away = false, false })
		return nil
	}
	tasks := []task{forTask(old, killTask), vacateTask(old), release}
	if r.Address == keep {
		tasks = append(tasks, moveTask(old))
	}
	// The step's name goes to the successor, which is what later steps care about.
	s.n.bind(s.source.As, s.spares)
	s.begin("replace "+old.slot+" with "+successor.slot, old, successor)
	return s.probed("the successor serves", s.carryOut(ctx, successor, slices.Concat(tasks, rec.tasks(s.n, successor))...))
}

var bringBackKind = plan.Kind{
	Verb:    "bring-back",
	Doc:     "start a removed member again with its old data",
	New:     func() plan.Args { return &bringBack{} },
	Changes: true,
}

type bringBack struct{ onNodes }

func (b *bringBack) apply(ctx context.Context, s *step) error {
	nodes, err := s.resolve(ctx, b.Nodes)
	if err != nil {
		return err
	}
	for _, nd := range nodes {
		if st := nd.get(); st.standing != removed || st.wiped || st.running() {
			return skip("%s is not a removed member with its data", nd.slot)
		}
	}
	return s.remake(ctx, "bring back "+list(nodes)+" with the old data", nodes, recipe{})
}
