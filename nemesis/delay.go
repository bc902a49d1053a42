package nemesis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var delayKind = plan.Kind{
	Verb:   "delay",
	Doc:    "make packets late, with optional jitter",
	New:    func() plan.Args { return &delay{} },
	Lasts:  true,
	Groups: []string{linksGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		// From a slow link to one that outlasts common election time-outs.
		by := plan.Duration(plan.Pick[time.Duration](d, 20, 100, 400, 1500) * time.Millisecond)
		return []plan.Step{{Args: &delay{drawReach(d), by, plan.Pick(d, 0, by/4, by)}, For: d.Length()}}
	},
}

type delay struct {
	reach
	By     plan.Duration `yaml:"by"`
	Jitter plan.Duration `yaml:"jitter"`
}

func (a *delay) Check(s *plan.Scope) error {
	switch {
	case a.By == 0:
		return errors.New(`"by" must say how late packets are, such as 100ms`)
	case a.Jitter > a.By:
		return errors.New(`"jitter" cannot be more than "by"`)
	}
	return a.reach.Check(s)
}

func (a *delay) apply(ctx context.Context, s *step) error {
	text := "delay %s by " + a.By.String()
	if a.Jitter > 0 {
		text += fmt.Sprint(" ± ", a.Jitter)
	}
	return a.shape(ctx, s, text, cluster.Delay, cluster.Effect{Delay: a.By.Std(), Jitter: a.Jitter.Std()})
}
