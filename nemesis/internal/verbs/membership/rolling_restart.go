package membership

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// RollingRestart is the verb "rolling-restart".
var RollingRestart = plan.Kind{
	Verb:    "rolling-restart",
	Doc:     "restart members one at a time, each once the last serves again, optionally on another version",
	New:     func() plan.Args { return &rollingRestart{} },
	Parts:   members.Parts,
	Changes: true,
	Groups:  []string{membershipGroup},
	Generate: func(*plan.Draft) []plan.Step {
		return []plan.Step{{Args: &rollingRestart{Nodes: plan.Targets{plan.All}}}}
	},
}

type rollingRestart struct {
	Nodes   plan.Targets    `yaml:"nodes" short:"true"`
	Version members.Version `yaml:"version" empty:"no"`
}

func (r *rollingRestart) Check(s *plan.Scope) error {
	return cmp.Or(s.Optional(r.Nodes...), r.Version.Check(s))
}

func (r *rollingRestart) Apply(ctx context.Context, s *steps.Step) error {
	targets := r.Nodes
	if len(targets) == 0 {
		targets = plan.Targets{plan.All}
	}
	chosen, err := members.Resolve(ctx, s, targets)
	if err != nil {
		return err
	}
	id := members.Identity{Version: string(r.Version)}
	s.Begin("restart "+chosen.String()+" in turn"+id.Suffix(), chosen...)
	for _, nd := range chosen {
		if err := members.CarryOut(ctx, s, nd, slices.Concat([]members.Task{members.Stop}, id.Tasks(s.Cluster, nd), []members.Task{members.Await})...); err != nil {
			return err
		}
	}
	return s.Probed("each node served again", nil)
}
