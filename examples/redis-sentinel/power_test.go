package redis_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/internal/testkit"

	_ "embed"
)

//go:embed power-loss.yaml
var powerLoss string

func TestAPowerLossTakesOnlyWhatWasNotSynced(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("needs amd64")
	}
	t.Run("everysec", func(t *testing.T) {
		need(t)
		testkit.ShowsSometime(t, "a lost write", func() bool {
			r := sundertest.Run(t, powerLoss, harness.Options{})
			return slices.ContainsFunc(r.Findings, func(f checkers.Finding) bool { return f.Kind == "lost-element" })
		})
	})
	t.Run("always", func(t *testing.T) {
		need(t)
		steps, _, _ := strings.Cut(powerLoss, "expect:")
		sundertest.Pass(t, steps+"set: {appendfsync: always}", harness.Options{})
	})
}
