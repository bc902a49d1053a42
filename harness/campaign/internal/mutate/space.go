package mutate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Plan is a scenario, with what a search knows about it.
type Plan struct {
	Scenario *plan.Scenario
	// Faults are those that its steps were drawn from.
	Faults []plan.Word
	// Points are some of the places that a run of it reached.
	Points []novelty.Point
}

// Space is what plans are made of.
type Space struct {
	// Base holds what the user fixed.
	Base  *plan.Scenario
	Kinds []plan.Kind
	// Families hold the faults. Those that are much alike share a family, and so a turn.
	Families [][]plan.Word
	// Workloads is empty if Base names them.
	Workloads  []plan.Word
	Variations plan.Settings
	// Sizes may list a size several times, to have it drawn more often.
	Sizes []plan.Nodes
	Pace  systems.Pace
	// Prepare validates a scenario and fills it in, with steps if there are faults.
	Prepare func(sc *plan.Scenario, faults []plan.Word) (*plan.Scenario, error)
}

// Fit lays a plan over the base and validates it. The plan may come from a campaign with
// another version, or with other choices. One that needs what this space lacks is an error.
func (s *Space) Fit(p Plan) (Plan, error) {
	from := p.Scenario
	for _, fault := range p.Faults {
		if !s.draws(fault) {
			return p, fmt.Errorf("the campaign does not draw the fault %s", fault)
		}
	}
	for _, w := range from.Workload {
		if w != plan.None && !slices.Contains(s.Workloads, w) && !slices.Contains(s.Base.Workload, w) {
			return p, fmt.Errorf("the campaign does not run the workload %s", w)
		}
	}
	if !slices.ContainsFunc(s.Sizes, func(n plan.Nodes) bool { return maps.Equal(n, from.Nodes) }) {
		return p, errors.New("the campaign has no cluster of that size")
	}
	sc := *s.Base
	sc.Nodes, sc.Workload, sc.Seed, sc.Steps, sc.MaySkip, sc.Comment = from.Nodes, from.Workload, from.Seed, from.Steps, true, from.Comment
	varied := plan.Settings{}
	for key, value := range s.Variations {
		if from.Set[key] == value {
			varied[key] = value
		}
	}
	sc.Set = varied.With(sc.Set)
	if sc.Rate == nil {
		sc.Rate = from.Rate
	}
	if sc.TimeLimit == 0 {
		sc.TimeLimit = from.TimeLimit
	}
	prepared, err := s.Prepare(&sc, nil)
	if err != nil {
		return p, err
	}
	p.Scenario = prepared
	return p, nil
}

// FaultsLeft lists those of a plan's faults that it still has steps of. If a step is of none of them, as the join
// after a removal is, any of them may have brought it, and all are kept.
func (s *Space) FaultsLeft(p Plan) (left []plan.Word) {
	for _, step := range p.Scenario.Steps {
		if slices.Contains(p.Faults, plan.Word(step.Verb)) {
			left = append(left, plan.Word(step.Verb))
		} else if s.IsFault(step) {
			return p.Faults
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(left)))
}

// IsFault reports whether a step does something to the cluster, and does not only wait or undo.
func (s *Space) IsFault(step plan.Step) bool {
	k := s.Kind(step.Verb)
	return k.Generate != nil || k.Lasts || k.Changes || k.Harms
}

// Count is the size of a cluster.
func Count(nodes plan.Nodes) (total int) {
	for _, count := range nodes {
		total += count
	}
	return total
}

func bySize(a, b plan.Nodes) int { return Count(a) - Count(b) }

func (s *Space) draws(fault plan.Word) bool {
	return slices.ContainsFunc(s.Families, func(family []plan.Word) bool { return slices.Contains(family, fault) })
}

// Kind returns the zero kind for a verb that is not listed.
func (s *Space) Kind(verb string) plan.Kind {
	if i := slices.IndexFunc(s.Kinds, func(k plan.Kind) bool { return k.Verb == verb }); i >= 0 {
		return s.Kinds[i]
	}
	return plan.Kind{}
}

// Everyday lists the families of the default faults that last, such as partitions.
func (s *Space) Everyday() [][]plan.Word {
	return s.familiesWhere(func(k plan.Kind) bool { return k.Lasts && k.SelectedBy(plan.Default) })
}

// familiesWhere lists the families whose first fault passes a test.
func (s *Space) familiesWhere(test func(plan.Kind) bool) [][]plan.Word {
	return slices.DeleteFunc(slices.Clone(s.Families), func(family []plan.Word) bool { return !test(s.Kind(string(family[0]))) })
}

// DrawsOperatorErrors reports whether the user asked for steps that break the system's rules.
func (s *Space) DrawsOperatorErrors() bool {
	return slices.ContainsFunc(s.Kinds, func(k plan.Kind) bool { return k.OperatorError && s.draws(plan.Word(k.Verb)) })
}

// pointKinds lists the verbs of this space that stop a server at a point.
func (s *Space) pointKinds() []plan.Kind {
	return slices.DeleteFunc(slices.Clone(s.Kinds), func(k plan.Kind) bool {
		return k.Effect != history.PointArmed || !s.draws(plan.Word(k.Verb))
	})
}
