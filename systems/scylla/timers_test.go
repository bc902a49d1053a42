package scylla

import (
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
)

func TestRulesFollowTheTimers(t *testing.T) {
	for _, c := range []struct {
		timers                   string
		extra                    []systems.KeyValue
		cutsSleeps               bool
		deadline, window, steady time.Duration
	}{
		{"short", nil, true, 244 * time.Second, 135 * time.Second, 55 * time.Second},
		{"stock", nil, false, 6 * time.Minute, 135 * time.Second, 55 * time.Second},
		{"stock", []systems.KeyValue{{Key: "ring_delay_ms", Value: "60000"}}, false, 8 * time.Minute, 255 * time.Second, 55 * time.Second},
		{"short", []systems.KeyValue{{Key: failureTimeoutFlag, Value: "2000"}}, true, 244 * time.Second, 135 * time.Second, 55 * time.Second},
		{"short", []systems.KeyValue{{Key: failureTimeoutFlag, Value: "90000"}}, true, 244 * time.Second, 195 * time.Second, 195 * time.Second},
	} {
		a, err := configure(systems.Config{Own: map[string]string{"timers": c.timers, "group0": "true"}, Extra: c.extra})
		expect.NoError(t, err)
		if rules := a.Rules(); rules.Deadline != c.deadline || rules.Window != c.window {
			t.Errorf("%s %v: the deadline is %v and the window %v, want %v and %v", c.timers, c.extra, rules.Deadline, rules.Window, c.deadline, c.window)
		}
		if steady := a.(systems.Steady).SteadyWindow(); steady != c.steady {
			t.Errorf("%s %v: the steady window is %v, want %v", c.timers, c.extra, steady, c.steady)
		}
		setup, err := a.Launch(launchOf("v5.2.0", true, nil))
		expect.NoError(t, err)
		args := strings.Join(setup.Processes[0].Args, " ")
		for _, flag := range []string{"--ring-delay-ms=1000", "--skip-wait-for-gossip-to-settle=0"} {
			if strings.Contains(args, flag) != c.cutsSleeps {
				t.Errorf("%s %v: got %s, want %s there: %t", c.timers, c.extra, args, flag, c.cutsSleeps)
			}
		}
	}
	for _, value := range []string{"5s", "-1", ""} {
		_, err := configured("default", "true", systems.KeyValue{Key: ringDelayFlag, Value: value})
		expect.Error(t, err, "whole number of milliseconds")
	}
}
