package availability

import (
	"cmp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/stall"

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
	stalls stall.Times
	// upsets are the stalls that lasted as long as the system's patience.
	upsets []stall.Span
}

type request struct {
	stall.Span
	index int
	op    *history.Op
}

func loadOf(h *history.History) *load {
	l, open, over := &load{}, map[int64]request{}, false
	for _, e := range h.Events {
		over = over || e.Phase == history.PhaseFinal
		switch op := e.Op; {
		case e.Stall != nil:
			l.stalls = l.stalls.With(e.Time, e.Stall.Length)
			if e.Stall.Length >= h.Header.Rules.Patience {
				l.upsets = append(l.upsets, stall.Span{From: e.Time - e.Stall.Length, To: e.Time})
			}
		// A node serves watches, and defragments, without the others.
		case op == nil || over || op.Local():
		case op.Outcome == history.Begin:
			open[op.ID], l.end = request{stall.Span{From: e.Time, To: e.Time}, e.Index, op}, e.Time
		default:
			r, begun := open[op.ID]
			delete(open, op.ID)
			if op.Outcome == history.OK && op.Writes() {
				l.written = append(l.written, e)
			}
			r.To = e.Time
			if begun && (op.Outcome != history.OK || op.Writes()) {
				l.requests = append(l.requests, r)
			}
		}
	}
	slices.SortFunc(l.requests, func(a, b request) int { return cmp.Compare(a.index, b.index) })
	return l
}

// tried narrows the outage after an event to its longest part in which clients kept
// trying. That begins and ends with a write. Between them a client that waits for
// a failing read is trying too, and a lull of a quarter of the limit is let pass.
// A request sent before the outage began may have been lost to the fault before it.
func (l *load) tried(o outage, after int, limit time.Duration) outage {
	var (
		best, now   stall.Span
		cited, seen []int
		busy        time.Duration
	)
	first, _ := slices.BinarySearchFunc(l.requests, o.From, func(r request, t time.Duration) int { return cmp.Compare(r.From, t) })
	for _, r := range l.requests[first:] {
		if r.From >= o.To {
			break
		}
		if r.index < after || !slices.Contains(o.reachable, r.op.Node) {
			continue
		}
		if r.From > busy+limit/4 {
			seen = nil
		}
		busy = max(busy, r.To)
		if !r.op.Writes() {
			continue
		}
		if seen == nil {
			now, seen = r.Within(o.Span), []int{r.index}
		} else if end := min(r.To, o.To); end > now.To {
			now.To, seen = end, []int{seen[0], r.index}
		}
		if now.Length() > best.Length() {
			best, cited = now, seen
		}
	}
	o.Span, o.evidence = best, append([]int{after}, cited...)
	return o
}

// allowance is how much of an outage stalls could explain: their own time, and a
// window for the election that one of the system's patience can set off.
func (l *load) allowance(o stall.Span, rules history.Rules) time.Duration {
	lost := l.stalls.Lost(o)
	if slices.ContainsFunc(l.upsets, func(s stall.Span) bool { return s.From < o.To && s.To+rules.Patience >= o.From }) {
		return lost + rules.Window
	}
	return lost
}
