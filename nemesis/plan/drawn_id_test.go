package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/scylla"
)

// scyllaSubject describes Scylla as it is, or as it would be if its nodes did not draw their IDs.
func scyllaSubject(t *testing.T, draws bool) plan.Subject {
	t.Helper()
	system := scylla.System()
	if !draws {
		system.DrawsID = false
	}
	adapter, err := system.Configure(systems.Config{Version: "v5.2.0"})
	expect.NoError(t, err)
	return nemesis.Subject(system, adapter)
}

func TestAnIDWithoutItsDataIsRefusedWhereNodesDrawTheirOwn(t *testing.T) {
	for step, refused := range map[string]bool{
		"clone: {of: n1, what: id}":                                          true,
		"start: {nodes: new, member-id: n1}":                                 true,
		"restart: {nodes: n2, data: renew, member-id: n1}":                   true,
		"restart: {nodes: n2, data: renew, member-id: keep, address: renew}": true,
		"restart: {nodes: n2, data: renew, member-id: keep}":                 false,
		"restart: {nodes: n2, data: renew, address: renew}":                  false,
		"clone: n1": false,
		"wipe: n1":  false,
	} {
		for _, draws := range []bool{false, true} {
			sc, err := plan.Parse("test.yaml", strings.NewReader("system: scylla\nnodes: 3\nsteps: [{"+step+"}]"), nemesis.Kinds())
			expect.NoError(t, err)
			_, err = plan.Validate(sc, scyllaSubject(t, draws), nemesis.Kinds())
			if refused && draws {
				expect.Error(t, err, "scylla cannot start a node as an existing member without that member's data")
			} else {
				expect.NoError(t, err)
			}
		}
	}
}

func TestARandomPlanClonesAnIDAloneOnlyWhereThatCanWork(t *testing.T) {
	for _, draws := range []bool{false, true} {
		for seed := range int64(10) {
			sc := &plan.Scenario{System: "scylla", Nodes: plan.Nodes{"": 3}, Seed: &seed, TimeLimit: plan.Duration(time.Hour)}
			steps, err := plan.Generate(sc, []plan.Word{"clone"}, scyllaSubject(t, draws), nemesis.Kinds())
			expect.NoError(t, err)
			sc.Steps = steps
			if text := string(sc.Marshal()); strings.Contains(text, "what: id") == draws {
				t.Fatalf("nodes draw their IDs: %t, but seed %d gives\n%s", draws, seed, text)
			}
		}
	}
}
