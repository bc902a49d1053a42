package rewind

import (
	"math"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// Recoveries says what each completed recovery cost.
func (e *Epochs) Recoveries() (costs []checkers.Recovery) {
	for i, r := range e.recoveries {
		if r.completed() {
			costs = append(costs, e.cost(i))
		}
	}
	return costs
}

// cost counts on the store keeping a prefix of its log. A write is kept if it was acknowledged
// before one that survived was sent, and lost if it was sent after one that did not was acknowledged.
func (e *Epochs) cost(i int) checkers.Recovery {
	r := e.recoveries[i]
	rewind, resumed, epoch := r.rewind.Step.Rewind, r.resumed.Step.Resumed, e.histories[i+1]
	keptUntil, lostFrom := rewind.Kept, time.Duration(math.MaxInt64)
	if rewind.Undone > 0 {
		lostFrom = rewind.Undone
	}
	for _, m := range resumed.Marks {
		if m.Found {
			keptUntil = max(keptUntil, m.Sent)
		} else {
			lostFrom = min(lostFrom, m.Acked)
		}
	}
	var acked, atRisk []*request
	survived := e.survivorsOf(i)
	for _, q := range e.requests {
		if !q.changed() || q.end >= len(epoch.Events) {
			continue
		}
		acked = append(acked, q)
		switch {
		case survived[q] && r.metOldStore(q):
			keptUntil = max(keptUntil, q.from)
		case !survived[q] && q.from <= resumed.At:
			atRisk = append(atRisk, q)
		}
	}
	cost := checkers.Recovery{
		Text: r.step.Step.Text, From: r.step.Time, Took: r.resumed.Time - r.step.Time,
		Outage: longestGap(acked, r.step.Time, resumed.At),
	}
	// The final reads show every element that is still there.
	readInFull := slices.ContainsFunc(epoch.Events, func(e history.Event) bool { return e.End != nil && !e.End.Interrupted && e.End.Error == "" })
	for _, q := range atRisk {
		switch {
		case q.to < keptUntil:
		case q.from > lostFrom && r.metOldStore(q) || readInFull && q.addsElement():
			cost.Lost++
		default:
			cost.MaybeLost++
		}
	}
	return cost
}

// survivorsOf returns the writes that clients saw in the epoch after a recovery.
func (e *Epochs) survivorsOf(i int) map[*request]bool {
	from, to := e.recoveries[i].end(), len(e.histories[i+1].Events)
	return survivors(e.requests, func(q *request) bool { return q.since() > from && q.end < to })
}

// metOldStore is false for a request that ended after the rewind began, and so may have met either store.
func (r recovery) metOldStore(q *request) bool { return q.to <= r.rewind.Time }

// longestGap is the longest time between two acknowledgements that reaches into a stretch of time.
func longestGap(acked []*request, from, to time.Duration) (longest time.Duration) {
	slices.SortFunc(acked, func(a, b *request) int { return a.end - b.end })
	for i := 1; i < len(acked); i++ {
		if last, next := acked[i-1].to, acked[i].to; next >= from && last <= to {
			longest = max(longest, next-last)
		}
	}
	return longest
}

// addsElement reports whether the request adds to a set or a list, which no later write replaces.
func (r *request) addsElement() bool {
	return r.F == history.Insert || slices.ContainsFunc(r.Parts, func(p history.Part) bool { return p.F == history.Append })
}
