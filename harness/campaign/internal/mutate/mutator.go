package mutate

import (
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// mostSteps and mostEpisodes keep a try short. A bug seldom needs more, and a later fault often
// repairs what an earlier one broke.
const (
	mostSteps    = 20
	mostEpisodes = 4
)

// Mutator draws plans from a space.
type Mutator struct {
	*Space
	Rand *rand.Rand
	// Stops counts the tries that have stopped a server at a function.
	Stops func(function string) int
	// Mate returns another kept plan, to splice with.
	Mate func() Plan
	// Shunned are the workloads that a fault's turn and a row of changes leave out, unless there are no others.
	Shunned []plan.Word
	// Leaderless is set for a system in which no member leads.
	Leaderless bool
}

// role returns the role to aim at, or any node if the cluster has no such roles.
func (m *Mutator) role(sc *plan.Scenario, role plan.Target) plan.Target {
	if (role == plan.Leader || role == plan.Follower) && (m.Leaderless || Count(sc.Nodes) == 1) {
		return plan.Any
	}
	return role
}

func pick[T any](m *Mutator, choices ...T) T { return choices[m.Rand.IntN(len(choices))] }

// A mutation changes a copy of a plan, and reports whether it found something to change.
type mutation struct {
	name   string
	weight int
	apply  func(*Mutator, *Plan) bool
}

var mutations = []mutation{
	{"add an episode", 3, (*Mutator).add},
	{"follow a step with another on its node", 4, (*Mutator).follow},
	{"interrupt a step", 3, (*Mutator).interrupt},
	{"drop an episode", 1, (*Mutator).drop},
	{"retime a step", 1, (*Mutator).retime},
	{"re-aim a step", 2, (*Mutator).reaim},
	{"splice two plans", 2, (*Mutator).splice},
	{"change a setting", 2, (*Mutator).toggle},
	{"change the load", 3, (*Mutator).reload},
	{"stop a server within a step", 4, (*Mutator).stopWithin},
}

// Mutate returns a variation of a plan, and what was done to it. It returns false if the mutation
// that it drew does not apply, or gave an invalid plan. The caller then asks again.
func (m *Mutator) Mutate(parent Plan) (mutant Plan, how string, ok bool) {
	var weighted []mutation
	for _, mu := range mutations {
		weighted = append(weighted, slices.Repeat([]mutation{mu}, mu.weight)...)
	}
	chosen := pick(m, weighted...)
	mutant = m.offspring(parent)
	if !chosen.apply(m, &mutant) {
		return Plan{}, "", false
	}
	if steps := mutant.Scenario.Steps; len(m.episodes(steps)) > mostEpisodes || len(steps) > mostSteps {
		return Plan{}, "", false
	}
	mutant, ok = m.finish(mutant)
	return mutant, chosen.name, ok
}

// offspring copies a plan. The pace of one with no fault would make every descendant costly, and is not passed on.
func (m *Mutator) offspring(parent Plan) Plan {
	p := m.clone(parent)
	// A plan from another campaign may have only some of the workloads that the user has chosen.
	if len(m.Base.Workload) > 0 {
		p.Scenario.Workload = m.Base.Workload
	}
	if len(p.Scenario.Steps) == 0 {
		p.Scenario.Rate, p.Scenario.TimeLimit = nil, plan.Duration(2*m.Pace.ShortFault)
	}
	return p
}

// finish gives a new plan a seed of its own, and reports whether it is valid.
func (m *Mutator) finish(p Plan) (Plan, bool) {
	p.Points, p.Faults, p.Scenario.Seed = nil, slices.Compact(slices.Sorted(slices.Values(p.Faults))), m.seed()
	p, err := m.Fit(p)
	return p, err == nil
}

// seed is short enough to read out.
func (m *Mutator) seed() *int64 { return new(m.Rand.Int64N(1_000_000_000)) }
