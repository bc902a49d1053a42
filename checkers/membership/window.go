package membership

import (
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/stall"
)

// settlingPeriod is the record of one period of settling: that after the heal, or that after
// the final join.
type settlingPeriod struct {
	// start is when it began, and hold how long the properties must then hold.
	start, hold time.Duration
	// after names its start in a sentence: "after the heal".
	after    string
	episodes []*episode
	open     []*episode
	// closed is set when the next phase begins, at the time end. fewViews and fewRequests then
	// say which node was observed too little, or are empty.
	closed                bool
	end                   time.Duration
	fewViews, fewRequests string
	// excuse says why the system cannot be blamed for the last snapshot, if it cannot.
	excuse string
}

// episode is an unbroken run of snapshots with one kind of problem.
type episode struct {
	from time.Duration
	// first is the evidence of its beginning.
	first []int
	// problem is the most recent sighting, and snapshot the one in which it was seen.
	problem
	snapshot *snapshot
	excuse   string
}

// recurrences is how often a brief problem must occur to become a finding.
const recurrences = 3

func (w *settlingPeriod) record(m *Monitor, s *snapshot) {
	deadline := w.start + m.rules.Deadline
	var open []*episode
	for _, p := range s.problems {
		alike := func(ep *episode) bool { return ep.property == p.property && ep.kind == p.kind }
		if i := slices.IndexFunc(open, alike); i >= 0 {
			// Of a snapshot's problems of one kind, keep the first that was seen after the
			// deadline, or else the latest.
			if ep := open[i]; ep.began < deadline && p.began > ep.began {
				ep.problem = p
			}
			continue
		}
		ep := &episode{from: s.now, first: p.evidence}
		if i := slices.IndexFunc(w.open, alike); i >= 0 {
			ep = w.open[i]
		} else {
			w.episodes = append(w.episodes, ep)
		}
		if ep.began < deadline || p.began >= deadline {
			ep.problem, ep.snapshot, ep.excuse = p, s, s.excuse()
		}
		open = append(open, ep)
	}
	w.open = open
}

func (w *settlingPeriod) close(m *Monitor, now time.Duration) {
	gap := longestGap(m.rules)
	covered := func(f *feed) bool { return f.covers(now-w.hold+gap, now-gap) }
	s := m.snapshot()
	w.closed, w.end, w.fewViews, w.fewRequests = true, now, s.viewGap(covered), s.requestGap(covered)
	w.excuse = s.excuse()
}

// missedDeadline judges the problems that were seen after the deadline. It
// returns the zero outcome if there were none.
func (a *audit) missedDeadline(w *settlingPeriod, p property) outcome {
	m := a.monitor
	if !w.closed {
		return outcome{}
	}
	deadline := w.start + m.rules.Deadline
	var (
		worst *episode
		doubt outcome
		// occasions holds when each kind of problem came up. One disturbance can make a
		// problem come and go, so episodes that begin within half a window count once.
		occasions = map[string][]time.Duration{}
		brief     = m.rules.Window / 2
	)
	for _, ep := range w.episodes {
		if ep.property != p.name {
			continue
		}
		during, open := w.extent(ep)
		excuse := ep.excuse
		if excuse == "" && a.stalled(w, ep) {
			excuse = stalledExcuse
		}
		if at := occasions[ep.kind]; excuse == "" && (len(at) == 0 || ep.from-at[len(at)-1] >= brief) {
			occasions[ep.kind] = append(at, ep.from)
		}
		// A request that hangs may leave no time for one that begins after the deadline.
		if ep.began < deadline && (!ep.transient || !open || ep.seen < deadline) {
			continue
		}
		lasted, rare := ep.seen-ep.from, len(occasions[ep.kind]) < recurrences
		if excuse == "" && rare && (ep.transient && lasted < brief || ep.contrasted && lasted < 2*m.rules.Poll) {
			excuse = "that was too brief to judge"
		}
		if excuse != "" {
			doubt = undecided(fmt.Sprintf("%s %s %s, but %s", ep.what, seconds(during.To-w.start), w.after, excuse))
		} else if worst == nil || w.weight(ep, brief) > w.weight(worst, brief) {
			worst = ep
		}
	}
	if worst == nil {
		return doubt
	}
	during, _ := w.extent(worst)
	return broken(finding{layer: worst.layer(), Finding: checkers.Finding{
		Kind:        worst.kind,
		Summary:     fmt.Sprintf("%s %s %s%s", worst.what, seconds(during.To-w.start), w.after, worst.detail),
		Fingerprint: worst.fingerprint,
		Nodes:       worst.nodes,
		From:        during.From,
		To:          during.To,
		Evidence:    slices.Concat(worst.first, worst.evidence),
		Table:       worst.snapshot.table(worst.views),
	}})
}

// extent says when an episode was, and whether it lasted to the end.
func (w *settlingPeriod) extent(ep *episode) (during stall.Span, open bool) {
	if slices.Contains(w.open, ep) {
		return span(ep.from, w.end), true
	}
	return span(ep.from, max(ep.from, ep.seen)), false
}

// weight ranks the episodes of one property by length. A change of leader has no length, so it
// is given a weight that outranks the brief problems which it causes.
func (w *settlingPeriod) weight(ep *episode, brief time.Duration) time.Duration {
	if ep.kind == kindChurn {
		return brief
	}
	during, _ := w.extent(ep)
	return during.To - during.From
}

// stalled reports whether stalls could explain an episode: they took as much
// time as it is overdue, or one came just before it.
func (a *audit) stalled(w *settlingPeriod, ep *episode) bool {
	m := a.monitor
	during, open := w.extent(ep)
	overdue := during.To - w.start - m.rules.Deadline
	if overdue >= 0 && a.stalls.Lost(span(w.start, during.To)) > overdue {
		return true
	}
	return stallsExplain(a.stalls, m.rules, during, !open)
}

// keptHolding judges a property that had no problem after the deadline.
func (w *settlingPeriod) keptHolding(p property) outcome {
	if !w.closed {
		return undecided("the run ended before the cluster had healed and settled")
	}
	thin := w.fewViews
	if p.fromRequests {
		thin = w.fewRequests
	}
	if thin != "" {
		return undecided(thin)
	}
	since := w.start
	for _, ep := range w.episodes {
		if ep.property != p.name {
			continue
		}
		if _, open := w.extent(ep); open {
			return undecided(ep.what + ", but the run ended before the deadline could show it")
		}
		since = max(since, ep.began)
	}
	if w.end-since < w.hold {
		return undecided(fmt.Sprintf("it was seen to hold for only %s of the %s required", seconds(w.end-since), seconds(w.hold)))
	}
	return held(fmt.Sprintf("%s for the last %s of settling", p.holds, seconds(w.end-since)))
}

// eventually judges the eventual part of a property in a window.
func (a *audit) eventually(w *settlingPeriod, p property) outcome {
	if late := a.missedDeadline(w, p); late.status != "" || p.safety {
		return late
	}
	return w.keptHolding(p)
}
