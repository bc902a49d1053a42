package network

import (
	"cmp"
	"context"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Reorder is the verb "reorder".
var Reorder = shapingKind("reorder", "keep back a share of the packets, so that others overtake them", cluster.Shaping, func(d *plan.Draft) *reorder {
	return &reorder{drawSample(d), quantity.DrawMilliseconds(d, 10, 100, 500)}
})

type reorder struct {
	sample
	// By is how long they are kept back.
	By plan.Duration `yaml:"by"`
}

func (a *reorder) Apply(ctx context.Context, s *steps.Step) error {
	by := cmp.Or(a.By.Std(), 100*time.Millisecond)
	return a.shape(ctx, s, "keep back "+a.Share.String()+" of %s for "+by.String(), cluster.Reorder, cluster.Effect{Chance: a.Share.Fraction(), Delay: by})
}
