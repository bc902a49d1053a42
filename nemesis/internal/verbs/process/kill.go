package process

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Kill is the verb "kill".
var Kill = plan.Kind{
	Verb:   "kill",
	Doc:    "kill servers with SIGKILL; the heal starts them again",
	New:    func() plan.Args { return &kill{} },
	Lasts:  true,
	Effect: history.NodeDown,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		on := steps.DrawProcesses(d)
		// Killing every node at once is what tests recovery from disk.
		if d.Rand.IntN(5) == 0 {
			on.Nodes = plan.Targets{plan.Pick[plan.Target](d, plan.Majority, plan.All)}
		}
		return []plan.Step{{Args: &kill{on}, For: d.Length()}}
	},
}

// KillStep returns the step that kills processes until it is healed.
func KillStep(on steps.OnProcesses) plan.Step { return plan.Step{Verb: Kill.Verb, Args: &kill{on}} }

type kill struct{ steps.OnProcesses }

func (k *kill) Apply(ctx context.Context, s *steps.Step) error {
	return takeDown(ctx, s, k.OnProcesses, cluster.Kill)
}
