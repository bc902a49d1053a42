package nemesis

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/nemesis/internal/verbs/membership"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

func TestAnUpgradeKeepsItsFaultsAndTheSystemsRules(t *testing.T) {
	subject := plan.Subject{
		System: "tiny", Kinds: []string{"server"}, Ports: []uint16{1}, Version: servers.Normalize,
		Lacks: func(plan.Ability) error { return nil }, ShortFault: time.Second, LongFault: 4 * time.Second,
	}
	for seed := range int64(60) {
		voters := 1 + int(seed%5)
		sc := &plan.Scenario{System: "tiny", Version: "v1.0.0", Nodes: plan.Nodes{"": voters}, Seed: &seed, TimeLimit: plan.Duration(time.Minute)}
		u := Upgrade{To: "v1.1.0", Rollback: systems.Rollback(seed % 3), Subject: subject, Kinds: Kinds()}
		u.Faults = [][]plan.Word{{plan.None}, {plan.Default}, {plan.All}, {plan.All}}[seed%4]
		drawn, err := plan.Generate(sc, u.Faults, subject, u.Kinds)
		if sc.Steps = drawn; err == nil {
			sc.Steps, err = u.Steps(sc)
		}
		if err == nil {
			sc, err = plan.Parse("s.yaml", bytes.NewReader(sc.Marshal()), u.Kinds)
		}
		if err == nil {
			_, err = plan.Validate(sc, subject, u.Kinds)
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var (
			upgraded, during   int
			finished, changed  bool
			back, backFinished bool
			changes            []string
		)
		for _, step := range sc.Steps {
			c, _ := step.Args.(*membership.VersionChange)
			switch {
			case step.Verb == "upgrade":
				upgraded, back = min(voters, upgraded+c.Count), false
				if c.Count == 0 {
					upgraded, finished = voters, true
				}
			case step.Verb == "downgrade":
				if u.Rollback == systems.NoRollback || u.Rollback == systems.RollbackWhileMixed && (upgraded == voters || changed) {
					t.Fatalf("seed %d goes back too late:\n%s", seed, sc.Marshal())
				}
				upgraded, back, backFinished = 0, true, backFinished || finished
			case u.kindOf(step).Changes:
				if changes, changed = append(changes, step.Verb), true; back {
					t.Fatalf("seed %d changes members in a downgrade:\n%s", seed, sc.Marshal())
				}
			case step.When != nil && step.When.Part == "stop":
				during++
			}
		}
		var want []string
		for _, step := range slices.DeleteFunc(drawn, func(s plan.Step) bool { return !u.kindOf(s).Changes }) {
			want = append(want, step.Verb)
		}
		if upgraded != voters || backFinished != (u.Rollback == systems.RollbackAlways) || (during > 0) != (seed%4 > 0) || !reflect.DeepEqual(changes, want) {
			t.Fatalf("seed %d drew the changes %v, and wrote:\n%s", seed, want, sc.Marshal())
		}
	}
}
