package membership

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/stall"
)

const stalledExcuse = "the machine stalled, which could explain it"

// aftermath scales a stall to the upset that it can cause: a second costs an
// election, but ten get members evicted, which takes a minute or two to undo.
const aftermath = 10

// upset reports whether a stall can have caused an episode, or kept it going.
// One that began before the stall and never cleared is not the stall's doing.
func upset(stalls stall.Times, r history.Rules, during stall.Span, cleared bool) bool {
	return slices.ContainsFunc(stalls, func(s stall.Span) bool {
		if s.From > during.To || s.To < during.From-r.Window {
			return false
		}
		recovery := min(r.Deadline, r.Window+aftermath*stalls.Lost(span(s.From, during.To)))
		return during.To-s.To <= recovery && (cleared || s.From <= during.From)
	})
}

func span(from, to time.Duration) stall.Span { return stall.Span{From: from, To: to} }
