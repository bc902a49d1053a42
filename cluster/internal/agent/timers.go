//go:build linux

package agent

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	// tick is how often the agent looks at the clock while the node has a process,
	// and idleTick how often while it has none that a stall could hold up.
	tick     = 100 * time.Millisecond
	idleTick = time.Second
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

// watchClock is the agent's only timer, since each wake-up of a Go program costs
// several context switches. It reports each time that the agent oversleeps, and
// closes silent after wire.Silence without a byte. That is counted in ticks, so
// a suspended machine does not wake up to a dead cluster.
func (a *agent) watchClock(m *monitor, silent chan<- struct{}) {
	defer close(silent)
	timer := time.NewTimer(tick)
	for quiet := time.Duration(0); quiet < wire.Silence; {
		nap := idleTick
		if len(a.processes.launcher.living()) > 0 {
			nap = tick
		}
		asleep := time.Now()
		timer.Reset(nap)
		select {
		case <-timer.C:
		case <-a.processes.started:
		}
		slept := time.Since(asleep)
		if late := slept - nap; late >= minStall {
			// The queue may be full, and silence must be noticed all the same.
			go a.events.report(wire.Event{Stall: late})
		}
		quiet += min(slept, nap)
		if m.heard.Swap(false) {
			quiet = 0
		}
	}
}
