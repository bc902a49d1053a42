package scylla

import (
	"fmt"
	"strconv"
	"time"

	"github.com/sunder-harness/sunder/history"
)

const (
	ringDelayFlag  = "ring-delay-ms"
	stockRingDelay = 30 * time.Second
)

// shortTimers cut the sleeps in which a joining or leaving node lets gossip
// spread through a large cluster. Failure detection, quarantine and the
// time-outs of requests do not depend on them.
var shortTimers = map[string]string{
	ringDelayFlag:                    "1000",
	"skip-wait-for-gossip-to-settle": "0",
}

func ringDelay(flags map[string]string) (time.Duration, error) {
	value, set := flags[ringDelayFlag]
	if !set {
		return stockRingDelay, nil
	}
	milliseconds, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is a whole number of milliseconds, such as 5000, and not %q", ringDelayFlag, value)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

// timing gives the rules that follow from the ring delay.
func timing(ringDelay time.Duration) history.Rules {
	// Gossip ignores a removed address for this long. A shorter ring delay does not shorten it.
	quarantine := 2 * max(ringDelay, stockRingDelay)
	return history.Rules{
		// With short timers a join takes seconds, but has taken 190 s on an overloaded
		// machine. The stock timers add about four ring delays to a replace, the slowest change.
		Deadline: 4*time.Minute + 4*ringDelay,
		// A node keeps a replaced member's state for one quarantine, ignores it for
		// another, and may then learn it again.
		Window:   2*quarantine + 15*time.Second,
		Poll:     2 * time.Second,
		Patience: time.Second,
	}
}
