package mutate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// The plans in this file owe nothing to what earlier ones reached. Each method returns false as Mutate does.

// moreChanges is how many more episodes Harsh draws for a change of members, to keep the longest.
const moreChanges = 2

// sparesTwo is the size of the smallest cluster whose minority is more than one member.
const sparesTwo = 5

// Fresh draws a short plan of one or two episodes.
func (m *Mutator) Fresh() (Plan, bool) {
	p := m.blank(pick(m, m.Sizes...))
	// Workloads run side by side, so a second one costs little.
	m.load(p.Scenario, m.Workloads, 2)
	for range pick(m, 1, 2, 2) {
		p.Scenario.Steps = append(p.Scenario.Steps, m.episode(&p)...)
	}
	if len(p.Scenario.Steps) == 0 && len(m.Families) > 0 {
		return Plan{}, false
	}
	return m.finish(p)
}

// Calm draws a plan with no fault, in which one workload runs fast. What that shows
// would show in many other plans too, and is cheapest to find and to shrink here.
func (m *Mutator) Calm(workload plan.Word) (Plan, bool) {
	sc := *m.Base
	sc.Nodes, sc.Workload, sc.Rate, sc.TimeLimit = m.Sizes[0], []plan.Word{workload}, new(m.fastRate()), plan.Duration(5*m.Pace.ShortFault)
	return m.finish(Plan{Scenario: &sc})
}

// Harsh draws an episode of a family of faults at its worst, under most of the workloads at once. Its fault goes
// for the leader, or for all the members that a large cluster can spare, and lasts long enough for the timers
// of clients to run out as well. A change of members has as many steps as the generator will give it.
func (m *Mutator) Harsh(family []plan.Word, largest bool) (Plan, bool) {
	p := m.blank(m.size(largest))
	m.loadMost(p.Scenario)
	fault := pick(m, family...)
	steps := m.episodeOf(&p, fault)
	// The generator sometimes lays a lasting fault over itself, and the second would go for another node.
	if len(steps) == 0 || steps[0].Background && steps[0].For > 0 {
		return Plan{}, false
	}
	for i := 0; i < moreChanges && m.Kind(string(fault)).Changes; i++ {
		if other := m.episodeOf(&p, fault); len(other) > len(steps) {
			steps = other
		}
	}
	if target := looseAim(steps[0]); target != nil {
		*target = m.worstAim(p.Scenario, m.mayHitSeveral(steps[0]))
	}
	if steps[0].For > 0 && !m.Kind(steps[0].Verb).Brief {
		steps[0].For = m.longest()
	}
	p.Scenario.Steps = steps
	return m.finish(p)
}

// Plain draws one lasting fault as Harsh aims and times it, on the usual cluster or the largest, with no option
// and no variation. That is how it meets most users, and the generator's options each make it milder.
func (m *Mutator) Plain(fault plan.Word, largest bool) (Plan, bool) {
	p := m.blank(m.size(largest))
	p.Scenario.Set, p.Faults = m.Base.Set, []plan.Word{fault}
	m.loadMost(p.Scenario)
	text := fmt.Sprintf("{system: any, steps: [{%s: %s, when: %s, for: %s}]}",
		fault, m.worstAim(p.Scenario, true), m.between(0, m.Pace.ShortFault/2).Std(), m.longest().Std())
	read, err := plan.Parse("", strings.NewReader(text), m.Kinds)
	if err != nil {
		return Plan{}, false
	}
	p.Scenario.Steps = read.Steps
	return m.finish(p)
}

// size returns the usual cluster or the largest. One that can spare a member may act on its own where a small one only waits.
func (s *Space) size(largest bool) plan.Nodes {
	if largest {
		return slices.MaxFunc(s.Sizes, bySize)
	}
	return s.Sizes[0]
}

func (m *Mutator) worstAim(sc *plan.Scenario, several bool) plan.Target {
	if several && Count(sc.Nodes) >= sparesTwo {
		return plan.Minority
	}
	return m.role(sc, plan.Leader)
}

func (s *Space) longest() plan.Duration {
	return plan.Duration(max(s.Pace.LongFault, s.Pace.TimeLimit/2))
}

// Again returns the steps of a plan by Harsh or Plain under all the workloads that are not shunned.
func (m *Mutator) Again(p Plan) (Plan, bool) {
	p = m.clone(p)
	p.Scenario.Workload = m.Base.Workload
	m.load(p.Scenario, m.unshunned(), len(m.Workloads))
	return m.finish(p)
}

func (m *Mutator) loadMost(sc *plan.Scenario) {
	m.load(sc, m.unshunned(), len(m.Workloads)-m.Rand.IntN(len(m.Workloads)/2+1))
}

func (m *Mutator) unshunned() []plan.Word {
	left := slices.DeleteFunc(slices.Clone(m.Workloads), func(w plan.Word) bool { return slices.Contains(m.Shunned, w) })
	if len(left) == 0 {
		return m.Workloads
	}
	return left
}

func (s *Space) fastRate() int { return 3 * s.Pace.Rate }

// blank has a size and settings, and nothing to do.
func (m *Mutator) blank(nodes plan.Nodes) Plan {
	sc := *m.Base
	sc.Nodes, sc.Set, sc.TimeLimit = nodes, plan.Settings{}, plan.Duration(2*m.Pace.ShortFault)
	for _, key := range slices.Sorted(maps.Keys(m.Variations)) {
		if m.Rand.IntN(3) == 0 {
			sc.Set[key] = m.Variations[key]
		}
	}
	sc.Set = sc.Set.With(m.Base.Set)
	return Plan{Scenario: &sc}
}

// load draws so many workloads, unless the user chose them.
func (m *Mutator) load(sc *plan.Scenario, from []plan.Word, count int) {
	for _, i := range m.Rand.Perm(len(from))[:min(count, len(from))] {
		sc.Workload = append(slices.Clone(sc.Workload), from[i])
	}
	m.shareRate(sc)
}

// shareRate divides the usual rate among the workloads. Requests take most of the processor's time, which limits how many tries fit.
func (m *Mutator) shareRate(sc *plan.Scenario) { sc.Rate = new(m.partOfRate(len(sc.Workload))) }

// partOfRate leaves a rate of 0, which means flat out, as it is.
func (s *Space) partOfRate(parts int) int { return min(s.Pace.Rate, max(1, s.Pace.Rate/max(1, parts))) }

// episode draws steps for any fault, with names that the plan does not use.
func (m *Mutator) episode(p *Plan) []plan.Step {
	if len(m.Families) == 0 {
		return nil
	}
	// The generator lays one of the faults over the other, or aims it at the node that the other has changed.
	return m.episodeOf(p, pick(m, pick(m, m.Families...)...), pick(m, pick(m, m.Families...)...))
}

// episodeOf begins with any one of the faults. It returns nil unless they all fit the plan's cluster.
func (m *Mutator) episodeOf(p *Plan, faults ...plan.Word) []plan.Step {
	blank := *p.Scenario
	// The generator draws whole episodes until the time is full, so the least time gives just one.
	blank.Steps, blank.Seed, blank.TimeLimit, blank.Set = nil, m.seed(), 1, blank.Set.With(m.Base.Set)
	drawn, err := m.Prepare(&blank, faults)
	if err != nil || len(drawn.Steps) == 0 {
		return nil
	}
	p.Faults = append(p.Faults, faults...)
	steps := m.clone(Plan{Scenario: drawn}).Scenario.Steps
	// The calm before a fault is mostly for the reader of a report, and a try has no reader.
	if when := steps[0].When; when != nil {
		when.Delay = max(leastGap, when.Delay/2)
	}
	// Most bugs need only that a fault outlasts an election. The longest faults stay, for the slow timers.
	for i, step := range steps {
		if length := step.For.Std(); length > m.Pace.ShortFault && length < m.Pace.LongFault {
			steps[i].For = m.between(m.Pace.ShortFault/2, (length+m.Pace.ShortFault)/2)
		}
		// A quick change is often over before the delay of the fault that was to land in it.
		if when := step.When; when != nil && when.During != "" && when.Delay > 0 && steps[0].For == 0 && m.Rand.IntN(2) == 0 {
			when.Delay = leastGap
		}
	}
	return renamed(steps, p.Scenario.Steps)
}
