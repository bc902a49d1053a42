package network

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Flap is the verb "flap".
var Flap = shapingKind("flap", "take links down and up, again and again", cluster.Shaping, func(d *plan.Draft) *flap {
	return &flap{drawPackets(d), quantity.DrawMilliseconds(d, 200, 1000, 2000), quantity.DrawMilliseconds(d, 200, 1000)}
})

type flap struct {
	packets
	Down plan.Duration `yaml:"down"`
	Up   plan.Duration `yaml:"up"`
}

func (a *flap) Apply(ctx context.Context, s *steps.Step) error {
	effect := cluster.Effect{Down: cmp.Or(a.Down.Std(), time.Second), Up: cmp.Or(a.Up.Std(), time.Second)}
	return a.shape(ctx, s, "drop %s"+fmt.Sprintf(" for %v in every %v", effect.Down, effect.Down+effect.Up), cluster.Flap, effect)
}
