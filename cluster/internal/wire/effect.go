package wire

import (
	"fmt"
	"time"
)

// The actions that shape a link without cutting it. A packet meets them in the
// order of their rules, and then meets the cuts.
const (
	// Delay holds each packet for Effect.Delay, give or take Effect.Jitter, and keeps their order.
	Delay Action = "delay"
	// Lose drops each packet with Effect.Chance.
	Lose Action = "lose"
	// Duplicate delivers each packet twice with Effect.Chance.
	Duplicate Action = "duplicate"
	// Reorder holds each packet for Effect.Delay with Effect.Chance, so that others overtake it.
	Reorder Action = "reorder"
	// Throttle passes Effect.Rate from each source, and drops what would wait longer than Effect.Delay.
	Throttle Action = "throttle"
	// Flap drops all packets for Effect.Down, passes them for Effect.Up, and so on.
	Flap Action = "flap"
	// Hold keeps packets until its rule is taken away.
	Hold Action = "hold"
)

// Shapes reports whether packets must leave the kernel for the action.
func (a Action) Shapes() bool { return a != Drop && a != Reset }

// Effect holds the measures of an action.
type Effect struct {
	Delay, Jitter time.Duration
	// Chance is above 0 and at most 1.
	Chance float64
	// Rate is in bits a second.
	Rate     int64
	Down, Up time.Duration
}

func (e Effect) validate(action Action) error {
	likely := e.Chance > 0 && e.Chance <= 1
	var ok bool
	switch action {
	case Drop, Reset, Hold:
		ok = true
	case Delay:
		ok = e.Delay > 0 && e.Jitter >= 0 && e.Jitter <= e.Delay
	case Lose, Duplicate:
		ok = likely
	case Reorder:
		ok = likely && e.Delay > 0
	case Throttle:
		ok = e.Rate > 0 && e.Delay > 0
	case Flap:
		ok = e.Down > 0 && e.Up > 0
	default:
		return fmt.Errorf("unknown action %q", action)
	}
	if !ok {
		return fmt.Errorf("cannot %s by %+v", action, e)
	}
	return nil
}

// Tally counts what the rules with one ID did on a node. Probes are not counted.
type Tally struct {
	// Seen counts the packets that matched.
	Seen int64
	// Dropped and Duplicated count those that the rules were meant to treat so.
	Dropped, Duplicated int64
	// Held counts those that were kept back and let go, and Waited sums their time.
	Held   int64
	Waited time.Duration
	// Overflowed counts the packets that the node lost for lack of room while the
	// rules were in force. One that never left the kernel is charged to every rule.
	Overflowed int64
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{
		Seen: t.Seen + u.Seen, Dropped: t.Dropped + u.Dropped, Duplicated: t.Duplicated + u.Duplicated,
		Held: t.Held + u.Held, Waited: t.Waited + u.Waited, Overflowed: t.Overflowed + u.Overflowed,
	}
}
