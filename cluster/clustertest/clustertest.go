// Package clustertest holds the one suite that every cluster.Runtime must pass.
//
// The processes on the nodes are copies of the test binary, whose TestMain must
// call cluster.Main. No test depends on how fast the machine is: what should
// happen is awaited for long, and only what should not is given a short time. A
// measurement takes many samples, and is repeated a few times before it fails.
package clustertest

import (
	"os"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

// Need skips the test, with the reason, under -short or if the runtime does not
// work here. Under CI=true one that does not work fails it instead.
func Need(t testing.TB, runtime cluster.Runtime) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real nodes")
	}
	err := runtime.Available(t.Context())
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs the %s runtime: %v", runtime.Name(), err)
	}
	t.Skipf("needs the %s runtime: %v", runtime.Name(), err)
}
