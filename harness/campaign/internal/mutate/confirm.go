package mutate

import (
	"reflect"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// This file turns the plan of a try into one that is likelier to show its finding again.

// Twice returns the plan with its steps run a second time, which gives a race two chances.
func (s *Space) Twice(p Plan) (Plan, error) {
	twice := s.clone(p)
	sc := twice.Scenario
	sc.Steps, sc.TimeLimit = append(sc.Steps, renamed(s.clone(p).Scenario.Steps, sc.Steps)...), 2*sc.TimeLimit
	return s.Fit(twice)
}

// Intense returns the plan with only some of its workloads, which run fast.
func (s *Space) Intense(p Plan, workloads []plan.Word) (Plan, error) {
	sc := *p.Scenario
	sc.Workload, sc.Rate = workloads, new(s.fastRate())
	return s.Fit(Plan{Scenario: &sc, Faults: p.Faults})
}

// Linger returns a plan's load with a row of stalls, one at each of the functions in which a server has crashed.
// A crash that does not come back is mostly a race, and a stall holds its window open until clients give up.
// It returns false if there are no functions, or the campaign does not draw stalls.
func (m *Mutator) Linger(p Plan, functions []string) (Plan, bool) {
	kinds := slices.DeleteFunc(m.pointKinds(), func(k plan.Kind) bool { return k.Lasts })
	if len(kinds) == 0 || len(functions) == 0 {
		return p, false
	}
	sc := *p.Scenario
	sc.Steps, sc.Rate = nil, nil
	for _, function := range functions[:min(len(functions), sweepLength/2)] {
		step := m.stopAt(kinds[0], function, plan.Any, 1, m.Pace.ShortFault)
		field(step.Args, "hold").Set(reflect.ValueOf(plan.Duration(m.Pace.Operation * 3 / 2)))
		step.When = &plan.Trigger{Delay: leastGap, Views: plan.Settled}
		sc.Steps = append(sc.Steps, step)
	}
	lingering, err := m.Fit(Plan{Scenario: &sc, Faults: []plan.Word{plan.Word(kinds[0].Verb)}})
	return lingering, err == nil
}

// Begun returns the plan without the episodes that a run of it never got to.
func (s *Space) Begun(p Plan, h *history.History) Plan {
	var last int
	for _, e := range h.Events {
		if e.Step != nil && e.Step.Outcome == history.Begin {
			last = max(last, e.Step.Plan)
		}
	}
	sc := *p.Scenario
	for _, e := range s.episodes(sc.Steps) {
		if e.From >= last {
			sc.Steps = sc.Steps[:e.From:e.From]
			break
		}
	}
	p.Scenario = &sc
	return p
}

// Focus returns a row of crash points with only those that came nearest to a finding, each several
// times, since one crash often misses its moment. It returns false for any other kind of plan.
func (s *Space) Focus(p Plan, stops []checkers.Stop) (Plan, bool) {
	const crashes = 6
	steps := p.Scenario.Steps
	if len(stops) == 0 || stops[0].Plan > len(steps) || slices.ContainsFunc(steps, func(step plan.Step) bool {
		return s.Kind(step.Verb).Effect != history.PointArmed
	}) {
		return p, false
	}
	// What a crash did may show only after the next.
	suspects := steps[max(0, stops[0].Plan-2):min(len(steps), stops[len(stops)-1].Plan)]
	sc := *p.Scenario
	sc.Steps = nil
	for i := range crashes {
		sc.Steps = append(sc.Steps, suspects[i%len(suspects)])
	}
	focused, err := s.Fit(Plan{Scenario: &sc, Faults: p.Faults})
	return focused, err == nil
}
