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

// quotaPeriod is the default period over which Linux enforces a container's CPU limit.
const quotaPeriod = 100 * time.Millisecond

// Starve is the verb "starve".
var Starve = plan.Kind{
	Verb:   "starve",
	Doc:    "let servers run for only a share of every 100 ms, as a tight CPU limit would",
	New:    func() plan.Args { return &starve{} },
	Lasts:  true,
	Effect: history.NodeSlowed,
	Groups: []string{cpuGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &starve{steps.DrawProcesses(d), plan.Pick[quantity.Percent](d, 2, 10, 30)}, For: d.Length()}}
	},
}

type starve struct {
	steps.OnProcesses
	Share quantity.Percent `yaml:"share"`
}

func (a *starve) Check(s *plan.Scope) error {
	if a.Share != 0 && (a.Share < 1 || a.Share > 99) {
		return errors.New(`"share" is how much of the time the servers run, from 1% to 99%`)
	}
	return a.OnProcesses.Check(s)
}

func (a *starve) Apply(ctx context.Context, s *steps.Step) error {
	share := cmp.Or(a.Share, 10)
	run := time.Duration(share.Fraction() * float64(quotaPeriod))
	return beginCycle(ctx, s, a.OnProcesses, "let", fmt.Sprintf("run only %v of the time", share), cluster.Cycle{Frozen: quotaPeriod - run, Run: run})
}
