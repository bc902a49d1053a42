package harness

import (
	"context"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

const (
	// crowd is how many threads wait for each core of a machine that is as good
	// as stalled: a second of a server's work then takes most of a deadline.
	crowd = 25
	// starved is the slowdown that confirms it. A run that has priority, or
	// cores of its own, is not held up by the crowd.
	starved = 10
	// trackedCost is how much more a crowd holds up a server whose disk is tracked. At each sync and
	// most writes it waits for its agent to get a core, and then for a core again.
	trackedCost = 3
	// crowdedSpell is the length of each stall that a crowd is recorded as.
	crowdedSpell = 2 * time.Second
)

// watchCrowding records a stall while the machine has far more work than cores.
// Timers do not show that: the kernel favours a thread that mostly sleeps, so
// they fire on time while a starting server gets nowhere.
func (r *run) watchCrowding(ctx context.Context) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return
	}
	spell := newCrowding(time.Now(), r.layout.Tracked)
	for pause.For(ctx, clockTick) == nil {
		stat, err := proc.Stat()
		if err != nil {
			return
		}
		// The count of threads is the whole machine's, so that of cores must be too.
		if length := spell.sample(time.Now(), int(stat.ProcessesRunning), len(stat.CPU)); length > 0 && float64(spell.cost)*slowdown() >= starved {
			r.log.Append(history.Event{Stall: &history.Stall{Length: length}})
		}
	}
}

// slowdown does a little work, and returns how many times longer that took
// than on a free core. The work spans several of the scheduler's slices.
func slowdown() float64 {
	const work = 20 * time.Millisecond
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	used := func() time.Duration {
		var t unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // on failure the loop ends by its other bound
		return time.Duration(t.Nano())
	}
	began, before := time.Now(), used()
	for time.Since(began) < starved*work {
		if used()-before >= work {
			break
		}
	}
	return float64(time.Since(began)) / float64(work)
}

// crowding is a spell in which every sample found a crowd.
type crowding struct {
	since time.Time
	// cost is how many times each waiting thread counts.
	cost int
}

func newCrowding(now time.Time, tracked bool) crowding {
	if tracked {
		return crowding{now, trackedCost}
	}
	return crowding{now, 1}
}

// sample returns the length of the stall that ends now, or 0.
func (c *crowding) sample(now time.Time, threads, cores int) time.Duration {
	length := now.Sub(c.since)
	switch {
	case c.cost*threads < crowd*cores:
		length = 0
	case length < crowdedSpell:
		return 0
	}
	c.since = now
	return length
}
