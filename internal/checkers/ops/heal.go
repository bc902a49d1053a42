package ops

import (
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/stall"
)

// Heal is what a checker needs in order to say that something took too long.
type Heal struct {
	// Position is that at which PhaseSettle begins, or Never. Time is when it does.
	Position       int
	Time, Deadline time.Duration
	// Stalls are those that were long enough to upset the system.
	Stalls stall.Times
}

// HealOf finds the end of a history's final heal.
func HealOf(h *history.History) Heal {
	heal := Heal{Position: Never}
	for i, e := range h.Events {
		switch {
		case e.Phase == history.PhaseSettle:
			heal.Position, heal.Time, heal.Deadline = i, e.Time, e.Time+h.Header.Rules.Deadline
		case e.Stall != nil && e.Stall.Length >= h.Header.Rules.Patience:
			heal.Stalls = heal.Stalls.With(e.Time, e.Stall.Length)
		}
	}
	return heal
}

// Late reports whether an operation was sent after the healed cluster's deadline.
func (h Heal) Late(op *Op) bool { return op.Call > h.Position && op.From >= h.Deadline }
