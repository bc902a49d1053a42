package mutate

import (
	"testing"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

func TestARestartWaitsForALullInItsEpisode(t *testing.T) {
	atOnce, settled := plan.Step{}, plan.Step{When: &plan.Trigger{Views: plan.Settled}}
	for name, c := range map[string]struct {
		steps []plan.Step
		want  int
	}{
		"a sequel":      {[]plan.Step{settled, settled, settled}, 1},
		"a race":        {[]plan.Step{settled, atOnce, settled}, 2},
		"an overlap":    {[]plan.Step{{Background: true}, atOnce, settled}, 3},
		"a single step": {[]plan.Step{settled}, 1},
	} {
		if got := firstLull(c.steps); got != c.want {
			t.Errorf("%s: the lull is at %d, want %d", name, got, c.want)
		}
	}
}
