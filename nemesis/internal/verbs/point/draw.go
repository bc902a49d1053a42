package point

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// drawPlace leaves the point open, since only a running server can show which functions are live.
func drawPlace(d *plan.Draft, target plan.Target, hold plan.Duration) place {
	// The first call after a pause is mostly the one that begins a piece of work, with nothing half done.
	nth := 1 + d.Rand.IntN(6)
	return place{OnProcesses: steps.OnProcesses{OnNodes: steps.On(target)}, At: anyPoint, Nth: nth, Hold: hold, Within: plan.Duration(d.ShortFault)}
}

// learned is what a run knows about the server's functions.
type learned struct {
	// idle has as keys those that ran before the clients began, and drawn those that steps have drawn.
	idle, drawn sync.Map
}

// LearnIdle notes the functions that run without clients, if the plan will draw
// points. Those that only the workload calls are the ones that change data.
func LearnIdle(ctx context.Context, r *steps.Runner) error {
	c := r.Cluster
	if !c.Layout.DrawsPoints {
		return nil
	}
	known := steps.Shared[learned](r)
	return steps.IgnoreMiss(r.NewStep("learn", "").Run(func(s *steps.Step) error {
		s.Begin("learn which functions run without clients", c.Where(nodes.State.Up)...)
		return s.ProbeEach(func(nd *nodes.Node) (string, error) {
			// The time spans a round of the observer's questions.
			live, err := new(place).watch(ctx, s, nd, c.Rules.Poll*3/2)
			if errors.Is(err, cluster.ErrUntraceable) {
				return "", steps.Skip("%v", err) // a step may name another process, or else will say so itself
			}
			for _, name := range live {
				known.idle.Store(name, true)
			}
			return fmt.Sprintf("%s called %d", nd.Slot, len(live)), err
		})
	}))
}

// watch returns which of the server's own functions a node calls in the next while.
func (p *place) watch(ctx context.Context, s *steps.Step, nd *nodes.Node, length time.Duration) ([]string, error) {
	watched, err := nd.BeginCoverage(ctx, cluster.Coverage{ID: s.ID(), Process: p.processOn(s.Cluster, nd.State())})
	if err != nil {
		return nil, refusal(s.Cluster, nd, err)
	}
	interrupted := pause.For(ctx, length)
	live, err := nd.EndCoverage(context.WithoutCancel(ctx), s.ID())
	if err != nil || interrupted != nil {
		return nil, cmp.Or(err, interrupted)
	}
	if len(live) == 0 {
		return nil, steps.Skip("%s called none of its %d known functions in %v", nd.Slot, watched, length)
	}
	return live, nil
}

// drawPoint writes a live function into the step. The harness saves the plan again with it.
func (p *place) drawPoint(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	// A function that runs in so short a time is likely to run again while the step waits for it.
	live, err := p.watch(ctx, s, nd, s.Cluster.System.Pace.ShortFault/10)
	if err != nil {
		return err
	}
	known := steps.Shared[learned](s.Runner)
	// Timers and elections keep a share of the draws.
	if s.Rand.IntN(8) > 0 {
		live = avoid(live, &known.idle)
	}
	p.At = pick(avoid(live, &known.drawn), s.Rand.Uint64())
	known.drawn.Store(p.At, true)
	return nil
}

// avoid leaves out the names in a set, unless that leaves none.
func avoid(names []string, set *sync.Map) []string {
	rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := set.Load(name)
		return found
	})
	if len(rest) == 0 {
		return names
	}
	return rest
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
