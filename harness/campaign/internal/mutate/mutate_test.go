package mutate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/harness/campaign/internal/spacetest"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

// breed calls visit with so many plans, each fresh or a mutant of an earlier one.
func breed(t *testing.T, space *mutate.Space, seed uint64, count int, visit func(p mutate.Plan, how string)) {
	rng := rand.New(rand.NewPCG(seed, 0))
	var pool []mutate.Plan
	m := &mutate.Mutator{Space: space, Rand: rng, Stops: func(string) int { return 0 }, Mate: func() mutate.Plan { return pool[rng.IntN(len(pool))] }}
	for len(pool) < count {
		p, how, ok := mutate.Plan{}, "", false
		switch way := rng.IntN(16); {
		case len(pool) == 0 || way == 0:
			p, ok = m.Fresh()
			how = "draw a fresh plan"
		case way == 1:
			p, ok = m.Harsh(space.Families[rng.IntN(len(space.Families))], rng.IntN(2) == 0)
			how = "draw a harsh plan"
		case way == 2:
			p, ok = m.Calm("set")
			how = "draw a calm plan"
		case way == 4:
			p, ok = m.Changes()
			how = "draw a row of changes"
		default:
			parent := m.Mate()
			before := string(parent.Scenario.Marshal())
			if way == 3 {
				p, ok = m.Sweep(parent)
				how = "sweep"
			} else {
				p, how, ok = m.Mutate(parent)
			}
			if after := string(parent.Scenario.Marshal()); after != before {
				t.Fatalf("to %s changed the parent from\n%s\nto\n%s", how, before, after)
			}
		}
		if !ok {
			continue
		}
		visit(p, how)
		for i := range 4 {
			at := novelty.Point{Function: fmt.Sprint("db.(*Log).sync", i), Step: rng.IntN(len(p.Scenario.Steps) + 1), Role: novelty.Follower}
			if at.Step > 0 {
				at.Heal, at.Role = rng.IntN(3) == 0, []novelty.Role{novelty.Leader, novelty.Target}[rng.IntN(2)]
			}
			p.Points = append(p.Points, at)
		}
		pool = append(pool, p)
	}
}

func TestEveryMutantIsAValidScenarioThatRoundTrips(t *testing.T) {
	for _, system := range []systems.System{etcd.System(), consul.System()} {
		space, ways := spacetest.New(system, plan.All), map[string]int{}
		breed(t, space, 1, 250, func(p mutate.Plan, how string) {
			ways[how]++
			text := p.Scenario.Marshal()
			read := spacetest.Parse(t, space, text)
			if again := read.Marshal(); string(again) != string(text) {
				t.Fatalf("to %s gave\n%s\nwhich reads back as\n%s", how, text, again)
			}
			if _, err := space.Prepare(read, nil); err != nil || !read.MaySkip {
				t.Fatalf("to %s gave\n%s\n%v", how, text, err)
			}
			if _, err := space.Twice(p); err != nil && len(read.Steps) < 6 {
				t.Errorf("the plan cannot be run twice: %v\n%s", err, text)
			}
		})
		if len(ways) != 15 {
			t.Errorf("on %s, not every mutation and kind of fresh plan gave a plan: %v", system.Name, ways)
		}
	}
}

func TestMutantsKeepToWhatTheUserChose(t *testing.T) {
	space := spacetest.New(etcd.System(), "pause", "partition")
	space.Base.Workload, space.Workloads, space.Sizes = []plan.Word{"set"}, nil, []plan.Nodes{{"": 5}}
	space.Base.Set, space.Base.Rate, space.Base.TimeLimit = plan.Settings{"snapshot-count": "7"}, new(9), 11
	breed(t, space, 2, 150, func(p mutate.Plan, how string) {
		sc := p.Scenario
		stray := slices.ContainsFunc(sc.Steps, func(s plan.Step) bool { return !slices.Contains([]string{"pause", "partition", plan.Wait}, s.Verb) })
		if stray || fmt.Sprint(sc.Workload) != "[set]" || sc.Nodes[""] != 5 || sc.Set["snapshot-count"] != "7" || *sc.Rate != 9 || sc.TimeLimit != 11 {
			t.Fatalf("to %s gave\n%s", how, sc.Marshal())
		}
	})
}

func TestMutantsFitASystemWithNoLeaderAndNoRate(t *testing.T) {
	space := spacetest.New(etcd.System(), "crash-at")
	space.Pace.Rate, space.Base.Workload, space.Workloads = 0, []plan.Word{"register", "set"}, nil
	m := &mutate.Mutator{Space: space, Rand: rand.New(rand.NewPCG(4, 0)), Stops: func(string) int { return 0 }, Leaderless: true}
	parent := mutate.Plan{
		Scenario: spacetest.Parse(t, space, []byte("system: etcd\nnodes: 3\nworkload: none\n")),
		Points:   []novelty.Point{{Function: "db/wal.Save", Role: novelty.Follower}},
	}
	row, ok := m.Sweep(parent)
	if text := string(row.Scenario.Marshal()); !ok || strings.Contains(text, "follower") || len(row.Scenario.Workload) != 2 {
		t.Errorf("the row of crashes is\n%s", text)
	}
	if fresh, ok := m.Fresh(); !ok || *fresh.Scenario.Rate != 0 {
		t.Errorf("a fresh plan is\n%s", fresh.Scenario.Marshal())
	}
}

func TestARowOfCrashesHoldsALoneServerBrieflyAndOneWithPeersLong(t *testing.T) {
	space := spacetest.New(etcd.System(), "crash-at")
	m := &mutate.Mutator{Space: space, Rand: rand.New(rand.NewPCG(4, 0)), Stops: func(string) int { return 0 }}
	parent := mutate.Plan{
		Scenario: spacetest.Parse(t, space, []byte("system: etcd\nnodes: 3\nworkload: set\n")),
		Points:   []novelty.Point{{Function: "db/wal.Save", Role: novelty.Leader}},
	}
	long, short := map[int]int{}, map[int]int{}
	for range 100 {
		if row, ok := m.Sweep(parent); ok {
			text, nodes := string(row.Scenario.Marshal()), mutate.Count(row.Scenario.Nodes)
			long[nodes] += strings.Count(text, "hold: 250ms")
			short[nodes] += strings.Count(text, "hold: 10ms")
		}
	}
	if short[1] <= 2*long[1] || long[3] <= 2*short[3] {
		t.Errorf("by the count of nodes, the long holds are %v and the short ones %v", long, short)
	}
}

func TestAFreshPlanLaysOneKindOfFaultOverAnother(t *testing.T) {
	m := &mutate.Mutator{Space: spacetest.New(etcd.System(), "pause", "partition"), Rand: rand.New(rand.NewPCG(6, 0))}
	for range 50 {
		p, ok := m.Fresh()
		if ok && p.Scenario.Steps[0].Background && p.Scenario.Steps[0].Verb != p.Scenario.Steps[1].Verb {
			return
		}
	}
	t.Error("no plan begins with a pause and a partition at once")
}

func TestAHarshChangeIsLongerThanMostAndMeetsTheLargestCluster(t *testing.T) {
	m := &mutate.Mutator{Space: spacetest.New(etcd.System(), "replace"), Rand: rand.New(rand.NewPCG(7, 0))}
	const plans = 40
	var bare int
	sizes := map[int]bool{}
	for i := range plans {
		p, ok := m.Harsh([]plan.Word{"replace"}, i%2 == 0)
		if !ok {
			t.Fatal("no plan")
		}
		if len(p.Scenario.Steps) == 1 {
			bare++
		}
		sizes[mutate.Count(p.Scenario.Nodes)] = true
	}
	// The generator leaves about one change in two with no step after it.
	if bare > plans/4 || !maps.Equal(sizes, map[int]bool{3: true, 5: true}) {
		t.Errorf("%d plans of %d have only the change, and the sizes are %v", bare, plans, sizes)
	}
}

func TestAHarshFaultTakesTheLeaderOrAllThatALargeClusterCanSpare(t *testing.T) {
	m := &mutate.Mutator{Space: spacetest.New(etcd.System(), "pause"), Rand: rand.New(rand.NewPCG(7, 0))}
	seen := map[string]bool{}
	for i := range 30 {
		p, ok := m.Harsh(m.Everyday()[0], i%2 == 0)
		if !ok {
			continue
		}
		if text := string(p.Scenario.Marshal()); strings.Count(text, "- pause:") > 1 {
			t.Errorf("the fault is laid over itself:\n%s", text)
		}
		for _, aim := range []string{"leader", "follower", "minority"} {
			if strings.Contains(string(p.Scenario.Marshal()), "steps:\n  - pause: "+aim) {
				seen[fmt.Sprint(aim, " of ", mutate.Count(p.Scenario.Nodes))] = true
			}
		}
	}
	if !seen["leader of 3"] || !seen["minority of 5"] || seen["leader of 5"] || seen["follower of 3"] {
		t.Errorf("the aims were %v", seen)
	}
}

func TestEachEverydayFaultHasAPlainForm(t *testing.T) {
	m := &mutate.Mutator{Space: spacetest.New(etcd.System(), plan.All), Rand: rand.New(rand.NewPCG(7, 0))}
	if len(m.Everyday()) != 4 {
		t.Fatalf("the everyday faults are %v", m.Everyday())
	}
	for _, family := range m.Everyday() {
		for largest, aim := range map[bool]string{false: "leader", true: "minority"} {
			p, ok := m.Plain(family[0], largest)
			if !ok {
				t.Fatalf("%s has no plan", family)
			}
			if text := string(p.Scenario.Marshal()); len(p.Scenario.Set) > 0 || len(p.Scenario.Steps) != 1 || !strings.Contains(text, fmt.Sprintf("- %s: %s\n", family[0], aim)) {
				t.Errorf("got\n%s", text)
			}
		}
	}
}

func TestARowOfChangesRestartsMembersAfterEach(t *testing.T) {
	// No member of three can be removed, and the last two faults would excuse findings.
	space := spacetest.New(etcd.System(), "replace", "join", "kill", "remove", "restore", "clone")
	m := &mutate.Mutator{Space: space, Rand: rand.New(rand.NewPCG(7, 0))}
	for range 30 {
		p, ok := m.Changes()
		if !ok {
			t.Fatal("no plan")
		}
		restarts := strings.Count(string(p.Scenario.Marshal()), "    for: 10ms\n  - wait: {views: settled}\n")
		if restarts != 2 || !slices.Equal(p.Faults, []plan.Word{"join", "kill", "replace"}) {
			t.Fatalf("the faults are %v, and the row is\n%s", p.Faults, p.Scenario.Marshal())
		}
	}
	m.Space = spacetest.New(etcd.System(), "kill")
	if p, ok := m.Changes(); ok {
		t.Errorf("a campaign with no change drew\n%s", p.Scenario.Marshal())
	}
}

func TestASeedFixesTheMutants(t *testing.T) {
	var texts [2]strings.Builder
	for i := range texts {
		breed(t, spacetest.New(etcd.System(), plan.All), 3, 60, func(p mutate.Plan, _ string) { texts[i].Write(p.Scenario.Marshal()) })
	}
	if texts[0].String() != texts[1].String() {
		t.Error("one seed gave two sets of plans")
	}
}

func TestAPlanFromAnotherCampaignIsFittedOrRefused(t *testing.T) {
	space := spacetest.New(etcd.System(), "crash-at")
	space.Base.Version = "v3.7.4"
	old := mutate.Plan{Faults: []plan.Word{"crash-at"}, Points: []novelty.Point{{Function: "db/wal.Save"}, {Function: "db/old.gone"}}}
	old.Scenario = spacetest.Parse(t, space, []byte(`
system: etcd
version: v3.5.0
nodes: 3
workload: set
set: {snapshot-count: 100, heartbeat-interval: 50}
steps:
  - crash-at: {nodes: n1, at: db/wal.Save}
  - crash-at: {nodes: n1, at: "db/old.(*Store).Put"}
  - crash-at: {nodes: n1, at: db/old.gone}
`))
	p, err := space.Fit(space.Relocate(old, []string{"db/new.(*Store).Put", "db/wal.Save"}))
	expect.NoError(t, err)
	var functions []string
	for _, step := range p.Scenario.Steps {
		functions = append(functions, space.Function(step))
	}
	if want := []string{"db/wal.Save", "db/new.(*Store).Put", ""}; !slices.Equal(functions, want) || len(p.Points) != 1 {
		t.Errorf("the steps stop at %q, want %q; the points are %v", functions, want, p.Points)
	}
	if sc := p.Scenario; sc.Version != "v3.7.4" || fmt.Sprint(sc.Set) != "map[snapshot-count:100]" {
		t.Errorf("got\n%s", sc.Marshal())
	}
	old.Faults = []plan.Word{"kill"}
	_, err = space.Fit(old)
	expect.Error(t, err, "does not draw the fault kill")
}

func TestACrashIsConfirmedByStallsInItsStack(t *testing.T) {
	for fault, want := range map[plan.Word]string{"stall-at": "db.inner db.outer ", "kill": ""} {
		space := spacetest.New(etcd.System(), fault)
		m := &mutate.Mutator{Space: space, Rand: rand.New(rand.NewPCG(5, 0))}
		killing := mutate.Plan{Scenario: spacetest.Parse(t, space, []byte("system: etcd\nnodes: 3\nsteps: [{kill: n1}]\n"))}
		p, ok := m.Linger(killing, []string{"db.inner", "db.outer"})
		var got string
		for _, step := range p.Scenario.Steps {
			if ok {
				got += space.Function(step) + " "
			}
		}
		if got != want {
			t.Errorf("a campaign that draws %s stalls at %q, want %q", fault, got, want)
		}
	}
}

func TestARowOfCrashesIsFocusedOnThoseNearTheFinding(t *testing.T) {
	space := spacetest.New(etcd.System(), "crash-at")
	text := "system: etcd\nnodes: 3\nsteps:\n"
	for _, function := range "abcd" {
		text += fmt.Sprintf("  - crash-at: {nodes: n1, at: %c}\n", function)
	}
	p, ok := space.Focus(mutate.Plan{Scenario: spacetest.Parse(t, space, []byte(text))}, []checkers.Stop{{Plan: 3}})
	var got string
	for _, step := range p.Scenario.Steps {
		got += space.Function(step)
	}
	if !ok || got != "bcbcbc" {
		t.Errorf("the crashes are at %q", got)
	}
	if _, ok := space.Focus(mutate.Plan{Scenario: spacetest.Parse(t, space, []byte(text+"  - kill: n1\n"))}, []checkers.Stop{{Plan: 3}}); ok {
		t.Error("a plan lost a step that the crash may need")
	}
}

func TestAPlanKeepsOnlyTheFaultsThatMayHaveBroughtItsSteps(t *testing.T) {
	space, drawn := spacetest.New(etcd.System(), plan.Default), []plan.Word{"kill", "partition", "remove"}
	for steps, want := range map[string][]plan.Word{
		"":                         nil,
		"{kill: n1}, {heal: all}":  {"kill"},
		"{kill: n1}, {join: {}}":   drawn,
		"{remove: n1}, {kill: n2}": {"kill", "remove"},
	} {
		sc := spacetest.Parse(t, space, []byte("{system: etcd, steps: ["+steps+"]}"))
		if got := space.FaultsLeft(mutate.Plan{Scenario: sc, Faults: drawn}); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", steps, got, want)
		}
	}
}
