package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

var watchKind = plan.Kind{
	Verb: "watch",
	Doc:  `watch the scripted keys until the run or the connection ends, from now or "from" the revision of an earlier step`,
	New:  func() plan.Args { return &watch{} },
}

var catchUpKind = plan.Kind{
	Verb: "catch-up",
	Doc:  "wait until the watch with the given id has delivered the last scripted write",
	New:  func() plan.Args { return &catchUp{} },
}

type scriptedWatch struct {
	*workloads.Watcher
	id      plan.Word
	node    *node
	session *workloads.Session
	// busy lets one step at a time use the session.
	busy sync.Mutex
}

type watch struct {
	From plan.Word `yaml:"from"`
	request
}

func (w *watch) Check(s *plan.Scope) error { return w.check(s, w.From) }

func (w *watch) apply(ctx context.Context, s *step) error {
	sc := &s.n.script
	from, err := sc.revision(w.From)
	if err != nil {
		return err
	}
	text := "watch"
	if from > 0 {
		text += fmt.Sprint(" from revision ", from)
	}
	session, err := w.open(ctx, s, text)
	if err != nil {
		return err
	}
	opened := &scriptedWatch{id: s.source.ID, node: s.nodes[0], session: session}
	err = w.insist(ctx, s, func() (op history.Op) {
		opened.Watcher, op = session.Watch(s.n.life, scriptPrefix, from)
		return op
	})
	if opened.Watcher == nil {
		_ = session.Conn.Close()
		return err
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.watches = append(sc.watches, opened)
	return err
}

type catchUp struct {
	Watch plan.Word `yaml:"watch" short:"true"`
}

func (c *catchUp) Check(s *plan.Scope) error {
	if c.Watch == "" {
		return errors.New("name the watch by the id of its step")
	}
	return cmp.Or(s.Need(storing), s.Step(c.Watch))
}

func (c *catchUp) apply(ctx context.Context, s *step) error {
	sc := &s.n.script
	sc.mu.Lock()
	watches, written := sc.watches, sc.written
	sc.mu.Unlock()
	i := slices.IndexFunc(watches, func(w *scriptedWatch) bool { return w.id == c.Watch })
	if i < 0 {
		return skip("the step %q opened no watch", c.Watch)
	}
	w := watches[i]
	w.busy.Lock()
	defer w.busy.Unlock()
	s.begin(fmt.Sprintf("wait for the watch on %s to deliver revision %d", w.node.slot, written), w.node)
	w.session.Timeout = s.n.rules.Deadline
	if op := w.CatchUp(ctx, written); op.Outcome != history.OK {
		return cmp.Or[error](context.Cause(ctx), &miss{op.Outcome, op.Error})
	}
	return nil
}
