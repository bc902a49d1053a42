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

	failureTimeoutFlag  = "failure-detector-timeout-in-ms"
	stockFailureTimeout = 20 * time.Second

	// windowSlack lets the outcome of a timer spread, and be polled.
	windowSlack = 15 * time.Second
)

// shortTimers cut the sleeps in which a joining or leaving node lets gossip
// spread through a large cluster. Failure detection, quarantine and the
// time-outs of requests do not depend on them.
var shortTimers = map[string]string{
	ringDelayFlag:                    "1000",
	"skip-wait-for-gossip-to-settle": "0",
}

// timers are the server's settings from which the deadline and the windows follow.
type timers struct{ ringDelay, failureTimeout time.Duration }

func readTimers(flags map[string]string) (timers, error) {
	ringDelay, err := milliseconds(flags, ringDelayFlag, stockRingDelay)
	if err != nil {
		return timers{}, err
	}
	failureTimeout, err := milliseconds(flags, failureTimeoutFlag, stockFailureTimeout)
	return timers{ringDelay, failureTimeout}, err
}

func milliseconds(flags map[string]string, flag string, stock time.Duration) (time.Duration, error) {
	value, set := flags[flag]
	if !set {
		return stock, nil
	}
	count, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is a whole number of milliseconds, such as 5000, and not %q", flag, value)
	}
	return time.Duration(count) * time.Millisecond, nil
}

// steadyWindow lets the failure detector time out twice. Its stock time-out is the least,
// since a shorter one does not speed up the server's other timers.
func (t timers) steadyWindow() time.Duration {
	return 2*max(t.failureTimeout, stockFailureTimeout) + windowSlack
}

func (t timers) rules() history.Rules {
	// Gossip ignores a removed address for this long. A shorter ring delay does not shorten it.
	quarantine := 2 * max(t.ringDelay, stockRingDelay)
	return history.Rules{
		// With short timers a join takes seconds, but has taken 190 s on an overloaded
		// machine. The stock timers add about four ring delays to a replace, the slowest change.
		Deadline: 4*time.Minute + 4*t.ringDelay,
		// A node keeps a replaced member's state for one quarantine, ignores it for
		// another, and may then learn it again.
		Window:   max(2*quarantine+windowSlack, t.steadyWindow()),
		Poll:     2 * time.Second,
		Patience: time.Second,
	}
}
