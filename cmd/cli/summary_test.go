package cli

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/runlog"
	"github.com/sunder-harness/sunder/results"
)

func TestAHeadingHasAVersionOnlyIfItIsKnown(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":              "mine v1.2.3 on local, seed 7, 0 s",
		runlog.UnknownVersion: "mine on local, seed 7, 0 s",
	} {
		r := results.Result{Runtime: "local", Seed: 7, Servers: []history.Server{{Version: version}}}
		r.System = "mine"
		if got := subject(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
