package plan_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/scylla"
)

func TestARandomPlanAimsAtALeaderOnlyWhereViewsNameOne(t *testing.T) {
	aimsAtLeader := regexp.MustCompile(`leader|follower`)
	for version, named := range map[string]bool{"v5.2.0": false, "v2024.1.5": false, "v6.2.3": true} {
		system := scylla.System()
		adapter, err := system.Configure(systems.Config{Version: version})
		expect.NoError(t, err)
		subject := nemesis.Subject(system, adapter)
		for seed := range int64(20) {
			sc := &plan.Scenario{System: system.Name, Nodes: plan.Nodes{"": 5}, Seed: &seed, TimeLimit: plan.Duration(time.Hour)}
			sc.Steps, err = plan.Generate(sc, []plan.Word{plan.All, "clone", "wipe"}, subject, nemesis.Kinds())
			expect.NoError(t, err)
			if text := sc.Marshal(); aimsAtLeader.Match(text) != named {
				t.Fatalf("%s names a leader: %t, but seed %d gives\n%s", version, named, seed, text)
			}
			_, err = plan.Generate(sc, []plan.Word{"move-leader"}, subject, nemesis.Kinds())
			if named {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, "scylla cannot name a leader")
			}
		}
	}
}
