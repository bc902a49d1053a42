package process

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Stop is the verb "stop".
var Stop = plan.Kind{
	Verb:   "stop",
	Doc:    "stop servers with SIGTERM, and SIGKILL after 30 s; the heal starts them again",
	New:    func() plan.Args { return &stop{} },
	Lasts:  true,
	Effect: history.NodeDown,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &stop{steps.DrawProcesses(d)}, For: d.Length()}}
	},
}

type stop struct{ steps.OnProcesses }

func (k *stop) Apply(ctx context.Context, s *steps.Step) error {
	return takeDown(ctx, s, k.OnProcesses, cluster.Term)
}
