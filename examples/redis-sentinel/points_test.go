package redis_test

import (
	"runtime"
	"testing"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/results"
)

// Debian strips Redis, which still exports its functions for modules. A lone master
// has written each acknowledged element to its log, so the crash may lose none.
func TestTakesACrashPoint(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("needs amd64")
	}
	need(t)
	r := sundertest.Pass(t, `
system: redis-sentinel.yaml
nodes: 1
steps:
  - crash-at: {nodes: n1, at: saddCommand, nth: 7}
    for: 100ms
`, harness.Options{})
	h, err := results.Folder{Dir: r.Dir}.History()
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range h.Events {
		if x := e.Exit; x != nil && x.Process == "redis" && x.Permit == "it was killed at a crash point" {
			return
		}
	}
	t.Error("Redis was not killed at the point")
}
