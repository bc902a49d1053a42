package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Stutter is the verb "stutter".
var Stutter = plan.Kind{
	Verb:   "stutter",
	Doc:    "freeze servers again and again, as a run of long garbage collections would",
	New:    func() plan.Args { return &stutter{} },
	Lasts:  true,
	Effect: history.NodeSlowed,
	Groups: []string{cpuGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &stutter{steps.DrawProcesses(d), quantity.DrawMilliseconds(d, 300, 1000, 2000), quantity.DrawMilliseconds(d, 100, 500)}, For: d.Length()}}
	},
}

type stutter struct {
	steps.OnProcesses
	Freeze plan.Duration `yaml:"freeze"`
	Run    plan.Duration `yaml:"run"`
}

func (a *stutter) Check(s *plan.Scope) error {
	for _, d := range []plan.Duration{a.Freeze, a.Run} {
		if d != 0 && d.Std() < time.Millisecond {
			return errors.New(`"freeze" and "run" are at least 1ms`)
		}
	}
	return a.OnProcesses.Check(s)
}

func (a *stutter) Apply(ctx context.Context, s *steps.Step) error {
	cycle := cluster.Cycle{Frozen: cmp.Or(a.Freeze.Std(), time.Second), Run: cmp.Or(a.Run.Std(), time.Second)}
	return beginCycle(ctx, s, a.OnProcesses, "freeze", fmt.Sprintf("for %v in every %v", cycle.Frozen, cycle.Frozen+cycle.Run), cycle)
}
