package requests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// CatchUp is the verb "catch-up".
var CatchUp = plan.Kind{
	Verb:     "catch-up",
	Doc:      "wait until the watch with the given id has delivered the last scripted write",
	New:      func() plan.Args { return &catchUp{} },
	Required: true,
}

type catchUp struct {
	Watch plan.Word `yaml:"watch" short:"true"`
}

func (c *catchUp) Check(s *plan.Scope) error {
	if c.Watch == "" {
		return errors.New("name the watch by the id of its step")
	}
	return cmp.Or(s.Need(ability.Revisions), s.Step(c.Watch))
}

func (c *catchUp) Apply(ctx context.Context, s *steps.Step) error {
	sc := scriptOf(s.Runner)
	sc.mu.Lock()
	watches, written := sc.watches, sc.written
	sc.mu.Unlock()
	i := slices.IndexFunc(watches, func(w *scriptedWatch) bool { return w.id == c.Watch })
	if i < 0 {
		return steps.Skip("the step %q opened no watch", c.Watch)
	}
	w := watches[i]
	w.busy.Lock()
	defer w.busy.Unlock()
	s.Begin(fmt.Sprintf("wait for the watch on %s to deliver revision %d", w.node.Slot, written), w.node)
	w.session.Timeout = s.Cluster.Rules.Deadline
	if op := w.CatchUp(ctx, written); op.Outcome != history.OK {
		return cmp.Or[error](context.Cause(ctx), &steps.Miss{Outcome: op.Outcome, Reason: op.Error})
	}
	return nil
}
