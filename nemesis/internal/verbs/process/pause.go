package process

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Pause is the verb "pause".
var Pause = plan.Kind{
	Verb:   "pause",
	Doc:    "freeze servers with SIGSTOP, as a long garbage collection would",
	New:    func() plan.Args { return &freeze{} },
	Lasts:  true,
	Effect: history.NodeFrozen,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &freeze{steps.DrawProcesses(d)}, For: d.Length()}}
	},
}

// PauseStep returns the step that freezes processes until it is healed.
func PauseStep(on steps.OnProcesses) plan.Step { return plan.Step{Verb: Pause.Verb, Args: &freeze{on}} }

type freeze struct{ steps.OnProcesses }

func (p *freeze) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := p.ResolveWhere(ctx, s, nodes.State.Runs)
	if err != nil {
		return err
	}
	aim := p.RecordTarget(s, chosen)
	s.Begin("pause "+aim, chosen...)
	return impose(ctx, s, cluster.Stop, "resume "+aim, "the processes are stopped", "the processes are running")
}
