package nats_test

import (
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/internal/testkit"

	_ "embed"
)

//go:embed power-loss.yaml
var powerLoss string

func TestMain(m *testing.M) { sundertest.Main(m) }

func need(t *testing.T) {
	for _, program := range []string{"/usr/sbin/nats-server", "python3"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs the Debian packages that nats.yaml names")
		}
	}
	t.Parallel()
}

func TestAStreamOnThreeOfFourNodesPasses(t *testing.T) {
	need(t)
	sundertest.Pass(t, "{system: nats.yaml, nodes: 4, time-limit: 3s}", harness.Options{})
}

func TestAPowerLossTakesAcknowledgedMessages(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("needs amd64")
	}
	need(t)
	// A node whose kernel has just written back keeps every message, and may become the leader.
	testkit.ShowsSometime(t, "a lost message", func() bool {
		r := sundertest.Run(t, powerLoss, harness.Options{})
		return slices.ContainsFunc(r.Findings, func(f checkers.Finding) bool { return f.Kind == "lost-element" })
	})
}
