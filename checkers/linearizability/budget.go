package linearizability

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Budget bounds a check. What cannot be decided within it is Undecided.
type Budget struct {
	// Time is for all keys together. The default is one minute.
	Time time.Duration
	// Memory is the most bytes that the searches may hold at once, beside the
	// history itself. The default is 1 GiB.
	Memory int64
}

// OrDefault fills in the limits that are not set.
func (b Budget) OrDefault() Budget {
	if b.Time <= 0 {
		b.Time = time.Minute
	}
	if b.Memory <= 0 {
		b.Memory = 1 << 30
	}
	return b
}

var errMemory = errors.New("out of memory")

// excuse says in words why a search stopped.
func (b Budget) excuse(err error) string {
	switch {
	case errors.Is(err, errMemory):
		return fmt.Sprintf("the search outgrew its memory budget of %.4g MiB", float64(b.Memory)/(1<<20))
	case errors.Is(err, context.DeadlineExceeded):
		return "the check ran out of time"
	default:
		return "the check was interrupted"
	}
}

// A meter is one search's share of the budget. Memory is counted, not sampled,
// so that a history gets the same verdict on a busy machine as on an idle one.
type meter struct {
	ctx   context.Context
	left  int64
	ticks uint
	err   error
}

// spend accounts for one step that keeps so many bytes, and reports whether the
// search may go on.
func (m *meter) spend(bytes int) bool {
	if m.err != nil {
		return false
	}
	// Twice, because the collector lets the heap double before it runs.
	m.left -= 2 * int64(bytes)
	if m.left < 0 {
		m.err = errMemory
	} else if m.ticks%64 == 0 {
		m.err = m.ctx.Err()
	}
	m.ticks++
	return m.err == nil
}
