package redis_test

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/internal/testkit"

	_ "embed"
)

//go:embed lost-writes.yaml
var lostWrites string

func TestMain(m *testing.M) { sundertest.Main(m) }

func need(t *testing.T) {
	for _, program := range []string{"redis-server", "python3"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs the Debian package %s", program)
		}
	}
	t.Parallel()
}

func TestPassesWithNoFaults(t *testing.T) {
	need(t)
	sundertest.Pass(t, "{system: redis-sentinel.yaml, time-limit: 3s}", harness.Options{})
}

func TestLosesWritesUnderAPartition(t *testing.T) {
	need(t)
	testkit.ShowsSometime(t, "a lost write", func() bool {
		r := sundertest.Run(t, lostWrites, harness.Options{})
		return slices.ContainsFunc(r.Findings, func(f checkers.Finding) bool { return f.Property == "set" })
	})
}
