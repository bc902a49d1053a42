package membership

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

const stalledExcuse = "the machine stalled, which could explain it"

type span struct{ from, to time.Duration }

// stalls holds the times when the machine was too busy, in order. Overlaps are
// merged, because one hiccup is reported by the controller and by every agent.
type stalls []span

// with adds a stall that ended no earlier than the others.
func (s stalls) with(next span) stalls {
	for len(s) > 0 && s[len(s)-1].to >= next.from {
		next.from = min(next.from, s[len(s)-1].from)
		s = s[:len(s)-1]
	}
	return append(s, next)
}

// lost is the time that stalls took out of a span.
func (s stalls) lost(in span) time.Duration {
	var sum time.Duration
	for _, stall := range s {
		sum += max(0, min(stall.to, in.to)-max(stall.from, in.from))
	}
	return sum
}

// aftermath scales a stall to the upset that it can cause: a second costs an
// election, but ten get members evicted, which takes a minute or two to undo.
const aftermath = 10

// upset reports whether a stall can have caused an episode, or kept it going.
// One that began before the stall and never cleared is not the stall's doing.
func (s stalls) upset(r history.Rules, during span, cleared bool) bool {
	return slices.ContainsFunc(s, func(stall span) bool {
		if stall.from > during.to || stall.to < during.from-r.Window {
			return false
		}
		recovery := min(r.Deadline, r.Window+aftermath*s.lost(span{stall.from, during.to}))
		return during.to-stall.to <= recovery && (cleared || stall.from <= during.from)
	})
}
