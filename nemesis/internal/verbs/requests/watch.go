package requests

import (
	"context"
	"fmt"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

// Watch is the verb "watch".
var Watch = plan.Kind{
	Verb:     "watch",
	Doc:      `watch the scripted keys until the run or the connection ends, from now or "from" the revision of an earlier step`,
	New:      func() plan.Args { return &watch{} },
	Required: true,
}

type scriptedWatch struct {
	*workloads.Watcher
	id      plan.Word
	node    *nodes.Node
	session *workloads.Session
	// busy lets one step at a time use the session.
	busy sync.Mutex
}

type watch struct {
	From plan.Word `yaml:"from"`
	request
}

func (w *watch) Check(s *plan.Scope) error { return w.check(s, w.From) }

func (w *watch) Apply(ctx context.Context, s *steps.Step) error {
	sc := scriptOf(s.Runner)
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
	opened := &scriptedWatch{id: s.Source.ID, node: s.Nodes[0], session: session}
	err = w.sendUntilAnswered(ctx, s, func() (op history.Op) {
		opened.Watcher, op = session.Watch(s.Cluster.Life(), scriptPrefix, from)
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
