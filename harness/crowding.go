package harness

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

const (
	// crowd is how many threads wait for each core of a machine that is as good
	// as stalled: a second of a server's work then takes most of a deadline.
	crowd = 25
	// crowdedSpell is the length of each stall that a crowd is recorded as.
	crowdedSpell = 2 * time.Second
)

var coreLine = regexp.MustCompile(`(?m)^cpu\d+ `)

// watchCrowding records a stall while the machine has far more work than cores.
// Timers do not show that: the kernel favours a thread that mostly sleeps, so
// they fire on time while a starting server gets nowhere.
func (r *run) watchCrowding(ctx context.Context) {
	// The count of threads is the whole machine's, so that of cores must be too.
	stat, _ := os.ReadFile("/proc/stat")
	cores := len(coreLine.FindAll(stat, -1))
	spell := crowding{since: time.Now()}
	for cores > 0 && pause.For(ctx, clockTick) == nil {
		loadavg, _ := os.ReadFile("/proc/loadavg")
		if length := spell.sample(time.Now(), runnable(string(loadavg)), cores); length > 0 {
			r.log.Append(history.Event{Stall: &history.Stall{Length: length}})
		}
	}
}

// runnable reads the number of threads that want a core now, or 0.
func runnable(loadavg string) (threads int) {
	var average float64
	_, _ = fmt.Sscanf(loadavg, "%f %f %f %d/", &average, &average, &average, &threads)
	return threads
}

// crowding is a spell in which every sample found a crowd.
type crowding struct{ since time.Time }

// sample returns the length of the stall that ends now, or 0.
func (c *crowding) sample(now time.Time, threads, cores int) time.Duration {
	length := now.Sub(c.since)
	switch {
	case threads < crowd*cores:
		length = 0
	case length < crowdedSpell:
		return 0
	}
	c.since = now
	return length
}
