package availability

import (
	"cmp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// load is what the clients did before the final reads.
type load struct {
	// written holds the end of each write that succeeded.
	written []history.Event
	// requests are in the order of their calls. Reads that succeeded are left out.
	requests []request
	// end is when the last request was sent.
	end    time.Duration
	stalls []span
}

type request struct {
	span
	index int
	op    *history.Op
}

func loadOf(h *history.History) *load {
	l, open, over := &load{}, map[int64]request{}, false
	for _, e := range h.Events {
		over = over || e.Phase == history.PhaseFinal
		switch op := e.Op; {
		case e.Stall != nil:
			l.stalls = append(l.stalls, span{e.Time - e.Stall.Length, e.Time})
		// A node serves watches, and defragments, without the others.
		case op == nil || over || !op.Writes() && op.F != history.Read:
		case op.Outcome == history.Begin:
			open[op.ID], l.end = request{span{e.Time, e.Time}, e.Index, op}, e.Time
		default:
			r, begun := open[op.ID]
			delete(open, op.ID)
			if op.Outcome == history.OK && op.Writes() {
				l.written = append(l.written, e)
			}
			if r.to = e.Time; begun && (op.Outcome != history.OK || op.Writes()) {
				l.requests = append(l.requests, r)
			}
		}
	}
	slices.SortFunc(l.requests, func(a, b request) int { return cmp.Compare(a.index, b.index) })
	slices.SortFunc(l.stalls, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return l
}

// tried narrows the outage after an event to its longest part in which clients kept
// trying. That begins and ends with a write. Between them a client that waits for
// a failing read is trying too, and a lull of a quarter of the limit is let pass.
// A request sent before the outage began may have been lost to the fault before it.
func (l *load) tried(o outage, after int, limit time.Duration) outage {
	var (
		best, now   span
		cited, seen []int
		busy        time.Duration
	)
	first, _ := slices.BinarySearchFunc(l.requests, o.from, func(r request, t time.Duration) int { return cmp.Compare(r.from, t) })
	for _, r := range l.requests[first:] {
		if r.from >= o.to {
			break
		}
		if r.index < after || !slices.Contains(o.reachable, r.op.Node) {
			continue
		}
		if r.from > busy+limit/4 {
			seen = nil
		}
		if busy = max(busy, r.to); !r.op.Writes() {
			continue
		}
		if seen == nil {
			now, seen = r.within(o.span), []int{r.index}
		} else if end := min(r.to, o.to); end > now.to {
			now.to, seen = end, []int{seen[0], r.index}
		}
		if now.length() > best.length() {
			best, cited = now, seen
		}
	}
	o.span, o.evidence = best, append([]int{after}, cited...)
	return o
}

// allowance is how much of an outage stalls could explain: their own time, and a
// window for the election that one of the system's patience can set off.
func (l *load) allowance(o span, rules history.Rules) time.Duration {
	var lost, upset time.Duration
	for _, stall := range l.stalls {
		if stall.length() >= rules.Patience && stall.from < o.to && stall.to+rules.Patience >= o.from {
			upset = rules.Window
		}
	}
	// The controller and every agent report the same hiccup, which counts once.
	for _, stall := range l.stalls {
		if part := stall.within(o); part.length() > 0 {
			lost, o.from = lost+part.length(), part.to
		}
	}
	return lost + upset
}
