package network

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Loss is the verb "loss".
var Loss = shapingKind("loss", "drop a share of the packets", cluster.Shaping, func(d *plan.Draft) *loss {
	return &loss{drawSample(d)}
})

type loss struct{ sample }

func (a *loss) Apply(ctx context.Context, s *steps.Step) error {
	return a.shape(ctx, s, "drop "+a.Share.String()+" of %s", cluster.Lose, cluster.Effect{Chance: a.Share.Fraction()})
}
