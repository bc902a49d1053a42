package network

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Hold is the verb "hold".
var Hold = shapingKind("hold", "keep packets back; the heal delivers them all at once", cluster.Shaping, func(d *plan.Draft) *hold {
	return &hold{drawPackets(d)}
})

type hold struct{ packets }

func (a *hold) Apply(ctx context.Context, s *steps.Step) error {
	return a.shape(ctx, s, "hold %s", cluster.Hold, cluster.Effect{})
}
