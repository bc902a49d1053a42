package membership

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/text"
)

var canJoin = property{
	name:  "can-join",
	watch: func() watcher { return &joinWatcher{} },
}

// joinWatcher reads the outcome of the harness's final join.
type joinWatcher struct {
	first, last history.Event
	table       *checkers.Table
	outOfMemory string
	// fresh is the joining node while it runs, and admitted is set once another node lists it.
	fresh    *history.Identity
	admitted bool
	// lastExit is when it last exited, if it has.
	lastExit time.Duration
	// refusals are the different causes of its exits, in order.
	refusals []string
}

func (w *joinWatcher) observe(m *Monitor, e history.Event) {
	switch {
	case e.Step != nil && e.Step.Does() == history.FinalJoin:
		if w.first.Step == nil {
			w.first = e
		}
		w.last, w.table = e, m.tableOf("")
	case w.last.Step == nil || w.last.Step.Outcome != history.Begin:
	case e.Exit != nil && e.Exit.OutOfMemory:
		w.outOfMemory = e.Exit.Node + " ran out of memory"
	case e.Identity != nil && slices.Contains(w.first.Step.Nodes, e.Identity.Node):
		w.fresh = e.Identity
	case w.fresh == nil:
	case e.Exit != nil && e.Exit.Node == w.fresh.Node:
		w.fresh, w.admitted, w.lastExit = nil, false, e.Time
		end := endingOf(e.Exit)
		cause := cmp.Or(end.Refusal, end.Message)
		alike := func(other string) bool { return fingerprint.Message(other) == fingerprint.Message(cause) }
		if cause != "" && !slices.ContainsFunc(w.refusals, alike) {
			w.refusals = append(w.refusals, cause)
		}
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
		reason = ": " + text.Quote(s.Error)
	}
	during := span(w.first.Time, w.last.Time)
	switch s.Outcome {
	case history.OK:
		return afterJoin(a, fmt.Sprintf("%s joined and served in %s", who, seconds(during.Length())))
	case history.Fail:
	case history.Skipped:
		return undecided("the join was skipped" + reason)
	default:
		return undecided("the outcome of the join is unknown" + reason)
	}
	kind, summary := "join-failed", who+" could not join the healed cluster"
	cause := fingerprint.Error(s.Error)
	switch n := len(w.refusals); {
	// A node that keeps exiting may happen to be running when the attempt ends.
	case w.admitted && w.lastExit < during.From+during.Length()/2:
		kind, summary = "admitted-not-serving", who+" was admitted to the healed cluster, and never came to serve"
	case n > 0:
		// The step knows only that the node does not answer. Its log says why.
		reason, cause = ": it exited with "+text.Quote(w.refusals[0]), fingerprint.Message(w.refusals[0])
		if n > 1 {
			reason += ", and later with " + text.Quote(w.refusals[n-1])
		}
	}
	excuse := cmp.Or(w.outOfMemory, a.healed.excuse)
	// The deadline leaves plenty of slack, so stalls excuse the failure only if they took over
	// a quarter of the join's time.
	if a.stalls.Lost(during) > during.Length()/4 {
		excuse = stalledExcuse
	}
	if excuse != "" {
		return undecided(summary + ", but " + excuse)
	}
	return broken(finding{Finding: checkers.Finding{
		Kind:        kind,
		Summary:     summary + reason,
		Fingerprint: cause,
		Nodes:       s.Nodes,
		From:        during.From,
		To:          during.To,
		Evidence:    []int{w.first.Index, w.last.Index},
		Table:       w.table,
	}})
}

// afterJoin judges the cluster with the newcomer in it. A node that serves may
// still have founded a cluster of its own, or have broken the old one.
func afterJoin(a *audit, joined string) outcome {
	switch {
	case a.history.Header.Edition == 0 && a.joined.after == "":
		return held(joined)
	case len(a.healed.open) > 0:
		return held(joined + "; the cluster had not settled before, and so was not judged again")
	case !a.joined.closed:
		return undecided(joined + ", but the run ended before the cluster had settled again")
	}
	result := held(joined + "; then every member served, and the cluster settled again")
	for _, p := range baseProperties {
		if p.problems == nil || p.applies != nil && !p.applies(a.monitor) {
			continue
		}
		switch o := a.eventually(&a.joined, p); o.status {
		case checkers.Broken:
			f := o.findings[0]
			f.Kind, f.Summary = "after-join-"+f.Kind, joined+", but "+f.Summary
			return broken(f)
		case checkers.Undecided:
			result = undecided(joined + ", but then " + o.detail)
		}
	}
	return result
}
