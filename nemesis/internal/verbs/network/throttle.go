package network

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Throttle is the verb "throttle".
var Throttle = shapingKind("throttle", "limit the bandwidth of links", cluster.Shaping, func(d *plan.Draft) *throttle {
	return &throttle{packets: drawPackets(d), Rate: plan.Pick[quantity.BitRate](d, 32e3, 128e3, 1e6)}
})

type throttle struct {
	packets
	// Rate is for each link and direction.
	Rate quantity.BitRate `yaml:"rate"`
	// Buffer is how long a packet may have to queue before it is dropped instead.
	Buffer plan.Duration `yaml:"buffer"`
}

func (a *throttle) Check(s *plan.Scope) error {
	if a.Rate == 0 {
		return errors.New(`"rate" must say how much a link carries, such as 1Mbit/s`)
	}
	return a.packets.Check(s)
}

func (a *throttle) Apply(ctx context.Context, s *steps.Step) error {
	effect := cluster.Effect{Rate: int64(a.Rate), Delay: cmp.Or(a.Buffer.Std(), time.Second)}
	return a.shape(ctx, s, "limit %s to "+a.Rate.String(), cluster.Throttle, effect)
}
