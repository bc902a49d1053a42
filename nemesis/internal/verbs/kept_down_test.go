package verbs_test

import (
	"slices"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// The point kills the server at 1015 ms, and its step hears of that at 1020 ms. The change comes in between.
func TestTheHealOfACrashLeavesDownANodeThatAChangeHasStopped(t *testing.T) {
	const crash = "{crash-at: {nodes: n2, at: Commit, hold: 1005ms}, for: 100ms, background: true}"
	for _, change := range []string{"drain: {nodes: n2, down: 2s}", "drain: {nodes: n2, down: 2s, data: lose}", "restart: {nodes: n2, down: 2s}"} {
		t.Run(change, func(t *testing.T) {
			r := fakeRun{steps: crash + ", {" + change + ", when: 1017ms}"}.run(t)
			r.wantWhole(t)
			if got := r.permits("n2"); len(got) == 0 || got[0] != "it was killed at a crash point" {
				t.Fatalf("the exits were %q, after %s", got, r.told())
			}
			boot := slices.IndexFunc(r.Events, func(e history.Event) bool {
				return e.Identity != nil && e.Identity.Node == "n2" && e.Identity.Boot == 2
			})
			stops := r.ended(func(s *history.Step) bool { return s.Verb == "stop" })
			if boot < 0 || len(stops) != 1 || r.Events[boot].Time-stops[0].Time < 2*time.Second {
				t.Errorf("n2 did not come back after its 2 s, in %s", r.told())
			}
		})
	}
}

func TestNoServerRunsWhileItsAddressOrDataIsReplaced(t *testing.T) {
	const drain, start = "{drain: {nodes: n2, down: 2s}, background: true}", "{start: n2, when: 1s}"
	for name, steps := range map[string]string{
		"a start in a drain":    drain + ", " + start,
		"a restart in a drain":  drain + ", {restart: n2, when: 1s}",
		"a start before a wipe": "{restart: {nodes: n2, down: 2s, member-id: renew, data: renew}, background: true}, " + start,
	} {
		t.Run(name, func(t *testing.T) {
			r := fakeRun{steps: steps}.run(t)
			r.wantWhole(t)
			running, replaced := false, 0
			for _, e := range r.Events {
				switch s := e.Step; {
				case e.Identity != nil && e.Identity.Node == "n2":
					running = true
				case e.Exit != nil && e.Exit.Node == "n2":
					running = false
				case s != nil && s.Outcome == history.OK && slices.Contains([]string{"move", "wipe"}, s.Verb):
					replaced++
					if running {
						t.Errorf("n2 ran during %q, in %s", s.Text, r.told())
					}
				}
			}
			if replaced == 0 {
				t.Errorf("nothing was replaced, in %s", r.told())
			}
		})
	}
}
