package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

var canJoin = property{
	name:  "can-join",
	watch: func() watcher { return &joinWatcher{} },
}

// joinWatcher reads the outcome of the harness's final join.
type joinWatcher struct {
	first, last history.Event
	table       *checkers.Table
	starved     string
	// fresh is the joining node while it runs, and admitted is set once another lists it.
	fresh    *history.Identity
	admitted bool
}

func (w *joinWatcher) observe(m *Monitor, e history.Event) {
	switch {
	case e.Step != nil && e.Step.Verb == history.VerbCanJoin:
		if w.first.Step == nil {
			w.first = e
		}
		w.last, w.table = e, m.tableOf("")
	case w.last.Step == nil || w.last.Step.Outcome != history.Begin:
	case e.Exit != nil && e.Exit.OutOfMemory:
		w.starved = e.Exit.Node + " ran out of memory"
	case e.Identity != nil && slices.Contains(w.first.Step.Nodes, e.Identity.Node):
		w.fresh = e.Identity
	case w.fresh == nil:
	case e.Exit != nil && e.Exit.Node == w.fresh.Node:
		w.fresh, w.admitted = nil, false
	case e.View != nil && e.View.Observer != w.fresh.Node:
		w.admitted = w.admitted || slices.ContainsFunc(e.View.Members, func(m history.Member) bool {
			return m.Status == history.Alive && m.Addr == w.fresh.Addr
		})
	}
}

func (w *joinWatcher) outcome(a *audit) outcome {
	s := w.last.Step
	if s == nil {
		if a.history.Header.NoSpare {
			return outcome{notes: []string{"can-join was left out, since no host was spare for a fresh node"}}
		}
		if end := a.history.End(); end != nil && !end.Interrupted && end.Error == "" {
			return outcome{}
		}
		return undecided("the run ended before a fresh node could try to join")
	}
	who := "a fresh node"
	if len(s.Nodes) > 0 {
		who = fmt.Sprintf("a fresh node, %s,", s.Nodes[0])
	}
	reason := ""
	if s.Error != "" {
		reason = ": " + quote(s.Error)
	}
	during := span{w.first.Time, w.last.Time}
	switch s.Outcome {
	case history.OK:
		return held(fmt.Sprintf("%s joined and served in %s", who, seconds(during.to-during.from)))
	case history.Fail:
	case history.Skipped:
		return undecided("the join was skipped" + reason)
	default:
		return undecided("the outcome of the join is unknown" + reason)
	}
	kind, summary := "join-failed", who+" could not join the healed cluster"
	if w.admitted {
		kind, summary = "admitted-not-serving", who+" was admitted to the healed cluster, and never came to serve"
	}
	excuse := cmp.Or(w.starved, a.window.excuse)
	// A deadline is generous, so stalls must have taken a good part of it.
	if a.stalls.lost(during) > (during.to-during.from)/4 {
		excuse = stalledExcuse
	}
	if excuse != "" {
		return undecided(summary + ", but " + excuse)
	}
	return broken(finding{Finding: checkers.Finding{
		Kind:     kind,
		Summary:  summary + reason,
		Nodes:    s.Nodes,
		From:     during.from,
		To:       during.to,
		Evidence: []int{w.first.Index, w.last.Index},
		Table:    w.table,
	}})
}
