package network

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Delay is the verb "delay".
var Delay = shapingKind("delay", "make packets late, with optional jitter", cluster.Shaping, func(d *plan.Draft) *delay {
	// From a slow link to one that outlasts common election time-outs.
	by := quantity.DrawMilliseconds(d, 20, 100, 400, 1500)
	return &delay{drawPackets(d), by, plan.Pick(d, 0, by/4, by)}
})

type delay struct {
	packets
	By     plan.Duration `yaml:"by"`
	Jitter plan.Duration `yaml:"jitter" empty:"ok"`
}

func (a *delay) Check(s *plan.Scope) error {
	switch {
	case a.By == 0:
		return errors.New(`"by" must say how late packets are, such as 100ms`)
	case a.Jitter > a.By:
		return errors.New(`"jitter" cannot be more than "by"`)
	}
	return a.packets.Check(s)
}

func (a *delay) Apply(ctx context.Context, s *steps.Step) error {
	text := "delay %s by " + a.By.String()
	if a.Jitter > 0 {
		text += fmt.Sprint(" ± ", a.Jitter)
	}
	return a.shape(ctx, s, text, cluster.Delay, cluster.Effect{Delay: a.By.Std(), Jitter: a.Jitter.Std()})
}
