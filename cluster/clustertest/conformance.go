//go:build linux

package clustertest

import (
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

// Conformance runs the suite on a runtime.
func Conformance(t *testing.T, runtime cluster.Runtime) {
	Need(t, runtime)
	for _, topic := range []struct {
		name string
		test func(*testing.T, cluster.Runtime)
	}{
		{"processes", testProcesses},
		{"tree", testTree},
		{"output", testOutput},
		{"files", testFiles},
		{"identity", testIdentity},
		{"links", testLinks},
		{"confirm", testConfirm},
		{"shaping", testShaping},
		{"overlap", testOverlap},
		{"clock", testClock},
		{"cycles", testCycles},
		{"tracing", testTracing},
		{"disk", testDisk},
		{"power", testPower},
		{"survey", testSurvey},
		{"names", testNames},
		{"user", testUser},
		{"dial", testDial},
		{"isolation", testIsolation},
		{"ending", testEnding},
	} {
		t.Run(topic.name, func(t *testing.T) { topic.test(t, runtime) })
	}
}
