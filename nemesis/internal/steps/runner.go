package steps

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Runner executes the plan of one run.
type Runner struct {
	Cluster *nodes.Cluster
	// KindOf returns the kind of a plan's step.
	KindOf func(plan.Step) plan.Kind
	// BeforeChange is called before each step that changes members. If it returns a [Miss],
	// the step ends with that miss.
	BeforeChange func(context.Context, *Runner) error
	// BetweenCrashes, if set, is called in a settled cluster between one crash point and the next.
	BetweenCrashes func(context.Context)

	ids atomic.Int64
	// unsettled is set when a step has waited in vain for the cluster to settle, with no fault
	// in place. The rest of the plan is then skipped. Only a plan with MaySkip sets it.
	unsettled atomic.Bool
	// names maps each name that a step gave with "as", a [plan.Word], to a [nodes.List].
	names sync.Map
	// shared maps a type to the value of it that [Shared] returns.
	shared sync.Map

	mu     sync.Mutex
	faults []*Fault
}

// Shared returns the run's single value of type T, which starts as the zero value. A package
// of verbs uses it for state that its steps share.
func Shared[T any](r *Runner) *T {
	value, _ := r.shared.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T)
}

// RunPlan executes the plan's steps, and returns when the last has ended and the
// faults that remain have had time to act.
func (r *Runner) RunPlan(ctx context.Context) error {
	g, running := errgroup.WithContext(ctx)
	g.Go(func() error {
		var began time.Duration
		for i, source := range r.Cluster.Scenario.Steps {
			if r.unsettled.Load() {
				r.SkipFrom(i, "the cluster has not settled since an earlier fault, so the plan ends here")
				break
			}
			previousBegan := began
			began = r.Cluster.Log.Now()
			if source.Background {
				g.Go(func() error { return r.execute(running, i, previousBegan) })
			} else if err := r.execute(running, i, previousBegan); err != nil {
				return err
			}
		}
		return nil
	})
	if err := g.Wait(); err != nil {
		return err
	}
	return r.letFaultsAct(ctx)
}

// planStep makes the step at a position of the plan, counted from 0.
func (r *Runner) planStep(position int, source plan.Step) (*Step, plan.Kind) {
	kind := r.KindOf(source)
	s := r.NewStep(source.Verb, kind.Effect)
	s.Source, s.Record.Plan = source, position+1
	s.Record.Fault = kind.Lasts || kind.Changes || kind.Harms
	s.Record.Required, s.Record.MustSucceed = kind.Required, source.Must == plan.Succeed
	return s, kind
}

// execute carries out the step at a position. Its triggers match only log lines from the time
// since onwards.
func (r *Runner) execute(ctx context.Context, position int, since time.Duration) error {
	c := r.Cluster
	source := c.Scenario.Steps[position]
	s, kind := r.planStep(position, source)
	s.Record.Lasts = kind.Lasts
	s.Rand = rand.New(rand.NewPCG(uint64(*c.Scenario.Seed), uint64(position)+1))
	for _, slot := range c.Layout.Spares[position] {
		s.Spares = append(s.Spares, c.Named(slot))
	}
	defer c.Board.Finish(position + 1)
	// If the step never begins, those that use its name must not wait for it.
	defer s.Bind(nil)

	err := s.Run(func(s *Step) error {
		if kind.Changes {
			if err := r.BeforeChange(ctx, r); err != nil {
				return err
			}
		}
		if err := s.await(ctx, source.When, since); err != nil {
			return err
		}
		if trigger, ok := source.Args.(*plan.Trigger); ok {
			s.Begin("wait " + describe(trigger))
			return s.await(ctx, trigger, since)
		}
		return source.Args.(Action).Apply(ctx, s)
	})
	if IgnoreMiss(err) != nil {
		return fmt.Errorf("step %d (%s): %w", position+1, s.Record.Text, err)
	}
	timed := s.fault != nil && source.For > 0
	if timed {
		if err := pause.For(ctx, source.For.Std()); err != nil {
			return err
		}
	}
	return r.undo(ctx, func(f *Fault) bool { return timed && f == s.fault || f.Over != nil && f.Over() })
}

// SkipFrom records that the plan's steps from a position on will not run. If the position is
// 0, every step is recorded as a skipped fault, so that the run cannot pass merely because no
// fault was applied.
func (r *Runner) SkipFrom(position int, reason string) {
	sources := r.Cluster.Scenario.Steps
	if len(sources) == 0 {
		sources = []plan.Step{{Verb: "boot"}}
	}
	for i, source := range sources[position:] {
		s, _ := r.planStep(position+i, source)
		s.Record.Error, s.Record.Fault = reason, s.Record.Fault || position == 0
		s.log(history.Skipped)
	}
}
