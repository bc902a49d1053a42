package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/board"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// await blocks until the trigger comes true. It returns a [Miss] if that does not happen in time.
func (s *Step) await(ctx context.Context, t *plan.Trigger, since time.Duration) error {
	if t == nil {
		return nil
	}
	c := s.Cluster
	if err := cmp.Or(s.awaitStep(ctx, t.During, t, false), s.awaitStep(ctx, t.After, t, true)); err != nil {
		return err
	}
	var (
		subject *nodes.Node
		err     error
		loggers = c.All
	)
	if t.Member != "" {
		subject, err = s.ResolveOne(ctx, t.Member)
	}
	if err == nil && len(t.On) > 0 {
		loggers, err = s.Resolve(ctx, t.On)
	}
	if err != nil {
		return err
	}
	whyNot := func() string {
		switch {
		case t.Log != "" && !slices.ContainsFunc(loggers, func(nd *nodes.Node) bool { return c.Board.Matched(nd.Slot, t.Log, since) }):
			return fmt.Sprintf("no log line matched %q", t.Log)
		case subject != nil && !c.SeenAs(subject, string(t.Is)):
			return fmt.Sprintf("%s was not %s", subject.Slot, t.Is)
		case t.Views == plan.Led && c.Leader() == nil:
			return "no node led"
		case t.Views == plan.Settled:
			return c.Board.Trouble()
		}
		return ""
	}
	var unmet string
	within := cmp.Or(t.Within.Std(), c.Rules.Deadline)
	ok, err := pause.Until(ctx, within, func() bool {
		unmet = whyNot()
		return unmet == ""
	})
	if err == nil && !ok {
		// The cluster has not settled although no fault is in place, so end the plan here.
		// Each later change would wait just as long, and a later fault might repair the
		// cluster before the checkers judge it.
		if c.Scenario.MaySkip && t.Views == plan.Settled && t.Within == 0 && c.Board.Trouble() != "" && !s.Runner.faultInPlace() {
			s.Runner.unsettled.Store(true)
		}
		return Skip("after %v, %s", within, unmet)
	}
	return cmp.Or(err, pause.For(ctx, t.Delay.Std()))
}

// awaitStep waits until the step with an ID, or the part of it that t names, has begun or
// ended. There is no time limit by default, since every step ends by itself.
func (s *Step) awaitStep(ctx context.Context, id plan.Word, t *plan.Trigger, ended bool) error {
	if id == "" {
		return nil
	}
	c := s.Cluster
	position := 1 + slices.IndexFunc(c.Scenario.Steps, func(s plan.Step) bool { return s.ID == id })
	want := board.Progress{Position: position, Part: string(t.Part), Ended: ended}
	over := board.Progress{Position: position, Ended: true}
	const unbounded = 1000 * time.Hour
	_, err := pause.Until(ctx, cmp.Or(t.Within.Std(), unbounded), func() bool { return c.Board.Reached(want) || c.Board.Reached(over) })
	if err == nil && !c.Board.Reached(want) {
		return Skip("the step %q did not get that far", id)
	}
	return err
}

// describe completes the sentence "wait ...".
func describe(t *plan.Trigger) string {
	var parts []string
	add := func(given bool, format string, args ...any) {
		if given {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(t.During != "", "until %s begins", strings.TrimSpace(string(t.During+" "+t.Part)))
	add(t.After != "", "until %s ends", strings.TrimSpace(string(t.After+" "+t.Part)))
	add(t.Log != "", "for a log line matching %q", t.Log)
	add(t.Member != "", "until %s is %s", t.Member, t.Is)
	add(t.Views != "", "until the cluster is %s", t.Views)
	add(t.Delay > 0 || len(parts) == 0, "%v", t.Delay)
	return strings.Join(parts, ", then ")
}
