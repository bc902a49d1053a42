package steps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
)

// Fault is an effect that remains until it is undone.
type Fault struct {
	// HealText says in words what Undo does: "resume n1".
	HealText string
	// Undo reverses the effect, and probes that it is gone. The runner has already called
	// Begin on the heal step, with the fault's nodes.
	Undo func(ctx context.Context, heal *Step) error
	// Over, if set, reports whether other steps have already reversed the effect.
	Over func() bool

	cause *Step
	// since is when it took effect, in the history's time.
	since time.Duration
}

// Lasts registers how to undo the step's fault. Call it before acting, so that a fault which
// is half applied is undone too.
func (s *Step) Lasts(f Fault) {
	f.cause = s
	s.fault = &f
}

func (r *Runner) track(f *Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f.since = r.Cluster.Log.Now()
	r.faults = append(r.faults, f)
}

// Undo reverses the faults of the steps that pass the test, the latest first.
func (r *Runner) Undo(ctx context.Context, test func(cause *Step) bool) error {
	return r.undo(ctx, func(f *Fault) bool { return test(f.cause) })
}

// UndoAll reverses every fault that is still in place.
func (r *Runner) UndoAll(ctx context.Context) error {
	return r.undo(ctx, func(*Fault) bool { return true })
}

func (r *Runner) undo(ctx context.Context, test func(*Fault) bool) error {
	for {
		f := r.takeFault(test)
		if f == nil {
			return nil
		}
		heal, cause := r.NewStep("heal", ""), f.cause.Record
		heal.Record.Undoes, heal.Record.Links, heal.Record.Process = cause.ID, cause.Links, cause.Process
		err := heal.Run(func(heal *Step) error {
			heal.Begin(f.HealText, f.cause.Nodes...)
			return f.Undo(ctx, heal)
		})
		if IgnoreMiss(err) != nil {
			if ctx.Err() != nil {
				r.track(f) // interrupted: UndoAll will finish the job
			}
			return fmt.Errorf("%s: %w", f.HealText, err)
		}
	}
}

func (r *Runner) takeFault(test func(*Fault) bool) *Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, f := range slices.Backward(r.faults) {
		if test(f) {
			r.faults = slices.Delete(r.faults, i, i+1)
			return f
		}
	}
	return nil
}

func (r *Runner) faultInPlace() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.faults) > 0
}

// letFaultsAct delays the final heal until each fault that is still in place has lasted as
// long as the average fault of a random plan.
func (r *Runner) letFaultsAct(ctx context.Context) error {
	pace := r.Cluster.System.Pace
	var until time.Duration
	r.mu.Lock()
	for _, f := range r.faults {
		until = max(until, f.since+(pace.ShortFault+pace.LongFault)/2)
	}
	r.mu.Unlock()
	return pause.For(ctx, until-r.Cluster.Log.Now())
}
