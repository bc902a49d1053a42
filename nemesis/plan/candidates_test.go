package plan_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// able is a stand-in for a system that can do everything.
var able = plan.Subject{
	System: "any", Kinds: []string{"server", "client"}, Ports: []uint16{1, 2},
	Lacks:      func(plan.Ability) error { return nil },
	Version:    func(v string) (string, error) { return v, nil },
	ShortFault: 2 * time.Second, LongFault: 20 * time.Second,
}

func generated(t *rapid.T) *plan.Scenario {
	sc := &plan.Scenario{
		System: "any", Nodes: plan.Nodes{"": rapid.IntRange(3, 7).Draw(t, "nodes")}, Seed: new(rapid.Int64().Draw(t, "seed")),
		Workload: plan.Words("register,set"), Concurrency: 8, Rate: new(100), Set: plan.Settings{"a": "1"},
		TimeLimit: plan.Duration(time.Duration(rapid.IntRange(1, 50).Draw(t, "seconds")) * time.Second),
	}
	var err error
	if sc.Steps, err = plan.Generate(sc, []plan.Word{plan.All}, able, nemesis.Kinds()); err != nil {
		t.Fatal(err)
	}
	return sc
}

func read(t rapid.TB, text string) *plan.Scenario {
	sc, err := plan.Parse("s.yaml", strings.NewReader(text), nemesis.Kinds())
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return sc
}

func simpler(sc *plan.Scenario) []plan.Candidate {
	return slices.Concat(slices.Collect(plan.Simpler(sc))...)
}

func TestCandidatesDifferReadBackAndLeaveTheOriginalAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc := generated(t)
		before := sc.Marshal()
		all := slices.Concat(simpler(sc), slices.Concat(plan.Around(sc, rapid.IntRange(0, len(sc.Steps)-1).Draw(t, "suspect"))...))
		for range 3 {
			c := all[rapid.IntRange(0, len(all)-1).Draw(t, "candidate")]
			text := c.Scenario.Marshal()
			if bytes.Equal(text, before) || !bytes.Equal(read(t, string(text)).Marshal(), text) {
				t.Fatalf("%s changes nothing, or does not read back:\n%s", c.Change, text)
			}
		}
		if !bytes.Equal(sc.Marshal(), before) {
			t.Fatalf("the original became\n%s", sc.Marshal())
		}
	})
}

func TestDroppingStepsLeavesNoDanglingReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc := generated(t)
		// Any shape fits so many nodes, whichever joins are dropped.
		sc.Nodes = plan.Nodes{"": 7}
		for _, c := range slices.Concat(simpler(sc), slices.Concat(plan.Around(sc, 0, len(sc.Steps)/2)...)) {
			if len(c.Scenario.Steps) == len(sc.Steps) {
				continue
			}
			if _, err := plan.Validate(c.Scenario, able, nemesis.Kinds()); err != nil {
				t.Fatalf("%s: %v\n%s", c.Change, err, c.Scenario.Marshal())
			}
		}
	})
}

func TestEveryPathOfCandidatesEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc, seen := generated(t), map[string]bool{}
		for all := simpler(sc); len(all) > 0; all = simpler(sc) {
			steps := len(sc.Steps)
			sc = all[len(all)-1-rapid.IntRange(0, len(all)-1).Draw(t, "candidate")].Scenario
			text := string(sc.Marshal())
			if seen[text] || len(sc.Steps) > steps {
				t.Fatalf("grew, or came round again:\n%s", text)
			}
			seen[text] = true
		}
		if len(sc.Steps) > 0 || sc.Nodes[""] != 1 || len(sc.Set) > 0 {
			t.Fatalf("ended at\n%s", sc.Marshal())
		}
	})
}

const overlapping = `system: any
steps:
  - kill: leader
    id: e1
    for: 1s
    background: true
  - partition: [n1, 2 followers]
    when: {delay: 1s, during: e1}
  - wait: {after: e1}
  - join: 1
    as: fresh
  - pause: follower
  - partition: {links: "fresh->n1"}
  - wait: 1s
  - stop: n2
`

func TestEpisodesKeepReferencesTogether(t *testing.T) {
	want := []plan.Episode{{0, 3}, {3, 7}, {7, 8}}
	if got := plan.Episodes(read(t, overlapping).Steps); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEitherHalfOfAnOverlapStandsAlone(t *testing.T) {
	sc := read(t, overlapping)
	sc.Steps = sc.Steps[:3]
	var texts []string
	for _, c := range simpler(sc) {
		texts = append(texts, strings.TrimPrefix(string(c.Scenario.Marshal()), "system: any\nsteps:\n"))
	}
	for _, want := range []string{"  - kill: leader\n    for: 1s\n", "  - partition: [n1, 2 followers]\n    when: 1s\n"} {
		if !slices.Contains(texts, want) {
			t.Errorf("no candidate is\n%s", want)
		}
	}
}
