package nemesis

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// fault is an effect that remains until it is undone.
type fault struct {
	// cure says in words what undo does.
	cure string
	// undo reverses the effect, and probes that it is gone.
	undo func(ctx context.Context, s *step) error
	// over, if set, reports that other steps have already reversed the effect.
	over func() bool

	cause *step
	// since is when it took effect, in the history's time.
	since time.Duration
}

func (n *Nemesis) track(s *step) {
	n.mu.Lock()
	defer n.mu.Unlock()
	s.lasting.cause, s.lasting.since = s, n.cfg.Log.Now()
	n.active = append(n.active, s.lasting)
}

// undo reverses the active faults that pass the test, the latest first.
func (n *Nemesis) undo(ctx context.Context, test func(*fault) bool) error {
	for {
		f := n.takeFault(test)
		if f == nil {
			return nil
		}
		s := n.own("heal")
		s.rec.Undoes, s.rec.Links, s.rec.Process = f.cause.id(), f.cause.rec.Links, f.cause.rec.Process
		err := s.run(func(s *step) error {
			s.begin(f.cure, f.cause.nodes...)
			return f.undo(ctx, s)
		})
		if failure(err) != nil {
			if ctx.Err() != nil {
				n.track(f.cause) // interrupted: Undo will finish the job
			}
			return fmt.Errorf("%s: %w", f.cure, err)
		}
	}
}

func (n *Nemesis) takeFault(test func(*fault) bool) *fault {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, f := range slices.Backward(n.active) {
		if test(f) {
			n.active = slices.Delete(n.active, i, i+1)
			return f
		}
	}
	return nil
}

// Undo reverses every fault that is still active.
func (n *Nemesis) Undo(ctx context.Context) error {
	return n.undo(ctx, func(*fault) bool { return true })
}

var healKind = plan.Kind{
	Verb: "heal",
	Doc:  "undo the faults with the given ids, or all",
	New:  func() plan.Args { return &heal{} },
}

type heal struct {
	Steps []plan.Word `yaml:"steps" empty:"no" short:"true"`
}

func (h *heal) all() bool { return len(h.Steps) == 0 || slices.Contains(h.Steps, plan.All) }

func (h *heal) Check(s *plan.Scope) error {
	for _, id := range h.Steps {
		if err := s.Step(id); err != nil && id != plan.All {
			return err
		}
	}
	return nil
}

func (h *heal) apply(ctx context.Context, s *step) error {
	s.begin("heal")
	return s.n.undo(ctx, func(f *fault) bool { return h.all() || slices.Contains(h.Steps, f.cause.source.ID) })
}
