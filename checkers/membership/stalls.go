package membership

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/stall"
)

const stalledExcuse = "the machine stalled, which could explain it"

// recoveryFactor is how many times its own length a cluster may need to recover from a stall.
// A stall of one second costs an election, but one of ten gets members evicted, which takes a
// minute or two to undo.
const recoveryFactor = 10

// stallsExplain reports whether a stall can have caused an episode, or kept it going. An
// episode that began before the stall and never cleared is not blamed on the stall.
func stallsExplain(stalls stall.Times, r history.Rules, during stall.Span, cleared bool) bool {
	return slices.ContainsFunc(stalls, func(s stall.Span) bool {
		if s.From > during.To || s.To < during.From-r.Window {
			return false
		}
		recovery := min(r.Deadline, r.Window+recoveryFactor*stalls.Lost(span(s.From, during.To)))
		return during.To-s.To <= recovery && (cleared || s.From <= during.From)
	})
}

func span(from, to time.Duration) stall.Span { return stall.Span{From: from, To: to} }
