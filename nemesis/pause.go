package nemesis

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var pauseKind = plan.Kind{
	Verb:   "pause",
	Doc:    "freeze servers with SIGSTOP, as a long garbage collection would",
	New:    func() plan.Args { return &freeze{} },
	Lasts:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &freeze{wholeVictim(d)}, For: d.Length()}}
	},
}

type freeze struct{ onProcesses }

func (p *freeze) apply(ctx context.Context, s *step) error {
	nodes, err := p.having(ctx, s, state.runs)
	if err != nil {
		return err
	}
	aim := p.aim(s, nodes)
	s.begin("pause "+aim, nodes...)
	return s.imposeOnAll(ctx, cluster.Stop, "resume "+aim, "the processes are stopped", "the processes are running")
}
