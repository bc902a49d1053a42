package point

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// drawPlace leaves the point open, since only a running server can show which functions are live.
func drawPlace(d *plan.Draft, target plan.Target, hold plan.Duration) place {
	return place{OnProcesses: steps.OnProcesses{OnNodes: steps.On(target)}, At: anyPoint, Hold: hold, Within: plan.Duration(d.ShortFault)}
}

// drawPoint watches which of the server's own functions the node calls now, and
// writes one of them into the step. The harness saves the plan again with it.
func (p *place) drawPoint(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	c := s.Cluster
	watched, err := nd.BeginCoverage(ctx, cluster.Coverage{ID: s.ID(), Process: p.processOn(c, nd.State())})
	if err != nil {
		return refusal(c, nd, err)
	}
	// A function that runs in so short a time is likely to run again while the step waits for it.
	window := c.System.Pace.ShortFault / 10
	interrupted := pause.For(ctx, window)
	live, err := nd.EndCoverage(context.WithoutCancel(ctx), s.ID())
	if err != nil || interrupted != nil {
		return cmp.Or(err, interrupted)
	}
	if len(live) == 0 {
		return steps.Skip("%s called none of its %d known functions in %v", nd.Slot, watched, window)
	}
	p.At = pick(live, s.Rand.Uint64())
	return nil
}

// pick returns the name that ranks first in an order that the seed decides. The live
// functions differ a little from run to run, and an index into them would differ wholly.
func pick(names []string, seed uint64) string {
	rank := func(name string) []byte {
		sum := sha256.Sum256(fmt.Append(nil, seed, name))
		return sum[:]
	}
	return slices.MinFunc(names, func(a, b string) int { return bytes.Compare(rank(a), rank(b)) })
}
