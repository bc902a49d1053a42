package ops

import "github.com/sunder-harness/sunder/history"

// Closing tells which operations are closing requests. They are sent when all
// clients have stopped and the cluster has had a quiet time: before the final
// join, and again after it. Between those, clients may be at work once more.
type Closing struct{ final, joined, reread int }

// ClosingOf finds the closing phases of a history.
func ClosingOf(h *history.History) Closing {
	c := Closing{Never, Never, Never}
	for i, e := range h.Events {
		switch e.Phase {
		case history.PhaseFinal:
			c.final = i
		case history.PhaseJoined:
			c.joined = i
		case history.PhaseReread:
			c.reread = i
		}
	}
	return c
}

// Has reports whether the event at a position is in a closing phase.
func (c Closing) Has(position int) bool {
	return position > c.final && position < c.joined || position > c.reread
}

// Together reports whether two closing positions are on the same side of the final join.
func (c Closing) Together(a, b int) bool { return a < c.joined == (b < c.joined) }
