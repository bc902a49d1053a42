package clock

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Strobe is the verb "clock-strobe".
var Strobe = plan.Kind{
	Verb:   "clock-strobe",
	Doc:    "flip the wall clock of nodes between a wrong time and the true one",
	New:    func() plan.Args { return &strobe{} },
	Lasts:  true,
	Effect: history.ClockWrong,
	Groups: []string{clockGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(skewing) {
			return nil
		}
		return []plan.Step{{Args: &strobe{drawJump(d), quantity.DrawMilliseconds(d, 10, 100, 1000)}, For: d.Length()}}
	},
}

type strobe struct {
	jump
	// Every is the time from one flip to the next.
	Every plan.Duration `yaml:"every"`
}

func (c *strobe) Check(s *plan.Scope) error {
	if c.Every != 0 && c.Every.Std() < cluster.MinPeriod {
		return fmt.Errorf(`"every" is at least %v`, cluster.MinPeriod)
	}
	return c.jump.Check(s)
}

func (c *strobe) Apply(ctx context.Context, s *steps.Step) error {
	return c.skew(ctx, s, cmp.Or(c.Every.Std(), 100*time.Millisecond))
}
