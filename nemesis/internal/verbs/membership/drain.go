package membership

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Drain is the verb "drain".
var Drain = plan.Kind{
	Verb:    "drain",
	Doc:     "do what Kubernetes does to a pod: stop it, and bring it back on a new address, as itself or, with its data lost, as a successor",
	New:     func() plan.Args { return &drain{} },
	Parts:   members.Parts,
	Changes: true,
	Generate: func(d *plan.Draft) []plan.Step {
		if d.Voters < members.MinVoters {
			return nil
		}
		a := &drain{OnNodes: steps.On(steps.DrawTarget(d)), Down: d.Between(0, d.ShortFault)}
		if d.Can(ability.Remove) && d.Rand.IntN(2) == 0 {
			a.Data = "lose"
		}
		return []plan.Step{{Args: a}}
	},
}

type drain struct {
	steps.OnNodes
	// Data is "keep", the default, or "lose".
	Data plan.Word `yaml:"data"`
	// Down is how long a node stays down.
	Down plan.Duration `yaml:"down" empty:"ok"`
}

func (a *drain) Check(s *plan.Scope) error {
	return cmp.Or(s.Targets(a.Nodes), plan.Optional("choice", a.Data, string(members.Keep), "lose"))
}

func (a *drain) Apply(ctx context.Context, s *steps.Step) error {
	if a.Data == "lose" {
		return relocate(ctx, s, a.Nodes, "drain %s, losing the data", a.Down.Std(), true)
	}
	return relocate(ctx, s, a.Nodes, "drain %s", a.Down.Std(), false)
}

// relocate moves members to new addresses one at a time, as a disruption budget
// would: each must serve again before the next goes.
func relocate(ctx context.Context, s *steps.Step, targets plan.Targets, sentence string, down time.Duration, loseData bool) error {
	data := members.Source{Renewed: loseData}
	id := members.Identity{Address: members.Source{Renewed: true}, ID: data, Data: data}
	return s.Probed("each node serves on its new address", members.InTurn(ctx, s, targets, sentence, func(nd *nodes.Node) []members.Task {
		tasks := slices.Concat([]members.Task{members.Flush, members.Stop, members.Sleep(down)}, id.Tasks(s.Cluster, nd))
		// A successor's join waits for it anyway.
		if !loseData {
			tasks = append(tasks, members.Await)
		}
		return tasks
	}))
}
