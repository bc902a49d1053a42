//go:build linux

package agent

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	// tick is how often the agent looks at the clock.
	tick = 100 * time.Millisecond
	// minStall is a quarter of the shortest election time-out in common use.
	minStall = 250 * time.Millisecond
)

// monitor notices when the controller falls silent. Any byte counts as a heartbeat.
type monitor struct {
	io.ReadWriteCloser
	heard atomic.Bool
}

func (m *monitor) Read(p []byte) (int, error) {
	n, err := m.ReadWriteCloser.Read(p)
	if n > 0 {
		m.heard.Store(true)
	}
	return n, err
}

// silence returns a channel that is closed after wire.Silence without a byte.
// It counts ticks, so a suspended machine does not wake up to a dead cluster.
func (m *monitor) silence() <-chan struct{} {
	silent := make(chan struct{})
	go func() {
		defer close(silent)
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for quiet := time.Duration(0); quiet < wire.Silence; quiet += tick {
			<-ticker.C
			if m.heard.Swap(false) {
				quiet = 0
			}
		}
	}()
	return silent
}

// reportStalls reports each time that the agent oversleeps.
func reportStalls(events *events) {
	for {
		asleep := time.Now()
		time.Sleep(tick)
		if late := time.Since(asleep) - tick; late >= minStall {
			events.report(wire.Event{Stall: late})
		}
	}
}
