package nemesis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

var drainKind = plan.Kind{
	Verb:    "drain",
	Doc:     "do what Kubernetes does to a pod: stop it, and bring it back on a new address, as itself or, with its data lost, as a successor",
	New:     func() plan.Args { return &drain{} },
	Changes: true,
	Generate: func(d *plan.Draft) []plan.Step {
		if d.Voters < leastVoters {
			return nil
		}
		a := &drain{onNodes: onNodes{victim(d)}, Down: d.Between(0, d.ShortFault)}
		if d.Can(removing) && d.Rand.IntN(2) == 0 {
			a.Data = "lose"
		}
		return []plan.Step{{Args: a}}
	},
}

type drain struct {
	onNodes
	// Data is "keep", the default, or "lose".
	Data plan.Word `yaml:"data"`
	// Down is how long a node stays down.
	Down plan.Duration `yaml:"down" empty:"ok"`
}

func (a *drain) Check(s *plan.Scope) error {
	return cmp.Or(s.Targets(a.Nodes), plan.Optional("choice", a.Data, string(keep), "lose"))
}

func (a *drain) apply(ctx context.Context, s *step) error {
	if a.Data == "lose" {
		return s.relocate(ctx, a.onNodes, "drain %s, losing the data", a.Down.Std(), source{renewed: true})
	}
	return s.relocate(ctx, a.onNodes, "drain %s", a.Down.Std(), source{})
}

// relocate moves members to new addresses one at a time, as a disruption budget
// would: each must serve again before the next goes.
func (s *step) relocate(ctx context.Context, o onNodes, text string, down time.Duration, data source) error {
	r := recipe{address: source{renewed: true}, id: data, data: data}
	return s.probed("each node serves on its new address", s.inTurn(ctx, o, text, func(nd *node) []task {
		tasks := slices.Concat([]task{flushTask, stopTask, sleepTask(down)}, r.tasks(s.n, nd))
		if data.kept() {
			tasks = append(tasks, awaitTask)
		}
		return tasks
	}))
}

var updateAddressKind = plan.Kind{
	Verb:    "update-address",
	Doc:     "move members to new addresses, and tell the cluster where the system needs that",
	New:     func() plan.Args { return &updateAddress{} },
	Changes: true,
	Groups:  []string{membershipGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if d.Voters < leastVoters {
			return nil
		}
		return []plan.Step{{Args: &updateAddress{onNodes{victim(d)}}}}
	},
}

type updateAddress struct{ onNodes }

func (a *updateAddress) apply(ctx context.Context, s *step) error {
	return s.relocate(ctx, a.onNodes, "move %s to a new address", 0, source{})
}

// flushTask is a pod's pre-stop hook. Like that, it may fail without stopping the drain.
func flushTask(ctx context.Context, s *step, nd *node) error {
	drainer, ok := nd.get().conn.(systems.Drainer)
	if !ok {
		return nil
	}
	return failure(s.part("flush").run(func(p *step) error {
		p.begin("ask "+nd.slot+" to flush and take no more requests", nd)
		return s.n.ask(ctx, stopGrace, drainer.Drain)
	}))
}
