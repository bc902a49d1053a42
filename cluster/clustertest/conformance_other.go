//go:build !linux

package clustertest

import (
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

// Conformance runs the suite on a runtime.
func Conformance(t *testing.T, _ cluster.Runtime) {
	t.Skip("the test binary runs on the nodes, so it must be built for Linux")
}

// Benchmark measures what a node carries under a delay.
func Benchmark(b *testing.B, _ cluster.Runtime) {
	b.Skip("the test binary runs on the nodes, so it must be built for Linux")
}
