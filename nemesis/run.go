package nemesis

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Boot starts the founders that the scenario boots. It waits for none, unless
// the system needs each to serve before the next starts.
func (n *Nemesis) Boot(ctx context.Context) error {
	boot := n.cfg.Scenario.Boot
	nodes := n.where(func(st state) bool {
		return st.founder && (len(boot) == 0 || slices.Contains(boot, plan.Word(st.Node)))
	})
	for _, nd := range nodes {
		if err := n.own("start").start(ctx, nd); err != nil {
			return err
		}
	}
	return nil
}

// Run executes the plan's steps, and returns when the last has ended and the
// faults that remain have had time to act.
func (n *Nemesis) Run(ctx context.Context) error {
	g, steps := errgroup.WithContext(ctx)
	g.Go(func() error {
		var since time.Duration
		for i, source := range n.cfg.Scenario.Steps {
			if n.unsettled.Load() {
				n.skipFrom(i, "the cluster has not settled since an earlier fault, so the plan ends here")
				break
			}
			from := since
			since = n.cfg.Log.Now()
			if source.Background {
				g.Go(func() error { return n.execute(steps, i, from) })
			} else if err := n.execute(steps, i, from); err != nil {
				return err
			}
		}
		return nil
	})
	if err := g.Wait(); err != nil {
		return err
	}
	return n.letFaultsAct(ctx)
}

// letFaultsAct holds the final heal back until each fault that is still in place
// has lasted as long as a middling one of a random plan.
func (n *Nemesis) letFaultsAct(ctx context.Context) error {
	pace := n.cfg.System.Pace
	var until time.Duration
	n.mu.Lock()
	for _, f := range n.active {
		until = max(until, f.since+(pace.ShortFault+pace.LongFault)/2)
	}
	n.mu.Unlock()
	return pause.For(ctx, until-n.cfg.Log.Now())
}

// kindOf returns the zero Kind for a verb that is none.
func kindOf(source plan.Step) plan.Kind {
	if own, ok := source.Args.(*ownFault); ok {
		return own.fault.kind()
	}
	for _, kind := range Kinds() {
		if kind.Verb == source.Verb {
			return kind
		}
	}
	return plan.Kind{}
}

// execute carries out the step at a position. Log lines count for its triggers
// from the given time.
func (n *Nemesis) execute(ctx context.Context, position int, since time.Duration) error {
	source := n.cfg.Scenario.Steps[position]
	kind := kindOf(source)
	s := n.own(source.Verb)
	s.source, s.rec.Plan = source, position+1
	s.rng = rand.New(rand.NewPCG(uint64(*n.cfg.Scenario.Seed), uint64(position)+1))
	s.rec.Fault, s.rec.Lasts = kind.Lasts || kind.Changes || kind.Harms, kind.Lasts
	s.rec.Required, s.rec.MustSucceed = kind.Required, source.Must == plan.Succeed
	for _, name := range n.cfg.Layout.Spares[position] {
		s.spares = append(s.spares, n.named(name))
	}
	defer n.cfg.Board.finish(position + 1)
	defer n.bind(source.As, nil)

	err := s.run(func(s *step) error {
		if kind.Changes {
			if err := n.resume(ctx); err != nil {
				return err
			}
		}
		if err := s.await(ctx, source.When, since); err != nil {
			return err
		}
		if trigger, ok := source.Args.(*plan.Trigger); ok {
			s.begin("wait " + describe(trigger))
			return s.await(ctx, trigger, since)
		}
		return source.Args.(action).apply(ctx, s)
	})
	if s.lasting != nil {
		n.track(s)
	}
	if failure(err) != nil {
		return fmt.Errorf("step %d (%s): %w", position+1, s.rec.Text, err)
	}
	if s.lasting != nil && source.For > 0 {
		if err := pause.For(ctx, source.For.Std()); err != nil {
			return err
		}
	}
	return n.undo(ctx, func(f *fault) bool {
		return f == s.lasting && source.For > 0 || f.over != nil && f.over()
	})
}

// Skip records that none of the plan's steps will run, so that the run cannot
// pass for having been left in peace.
func (n *Nemesis) Skip(reason string) { n.skipFrom(0, reason) }

func (n *Nemesis) skipFrom(position int, reason string) {
	steps := n.cfg.Scenario.Steps
	if len(steps) == 0 {
		steps = []plan.Step{{Verb: "boot"}}
	}
	for i, source := range steps[position:] {
		s, kind := n.own(source.Verb), kindOf(source)
		s.rec.Plan, s.rec.Error, s.rec.Required = position+i+1, reason, kind.Required
		s.rec.MustSucceed = source.Must == plan.Succeed
		s.rec.Fault = position == 0 || kind.Lasts || kind.Changes || kind.Harms
		s.log(history.Skipped)
	}
}
