package search

import (
	"slices"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// A fault has its turn under most of the workloads at once, so a shallow bug of one workload spoils the turns of
// many faults. This file leaves that workload out of later turns, and gives the spoilt ones again without it.

const (
	// mostSpoilt bounds the turns that are remembered.
	mostSpoilt = 64
	// shunAfter is how many turns a workload may spoil. One proves little, since many bugs need just any load.
	shunAfter = 2
)

// spoiltTurn is a try that ran into findings which may have hidden others.
type spoiltTurn struct {
	plan     mutate.Plan
	needs    bugs.Needs
	findings []string
	repeated bool
}

func (s *Search) noteSpoilt(c *Case, o Outcome) {
	turn := &spoiltTurn{plan: c.plan, needs: bugs.NeedsOf(c.plan.Scenario, s.space)}
	for _, f := range o.Result.Findings {
		if c.Try.Hinders(f) {
			turn.findings = append(turn.findings, f.ID())
		}
	}
	if c.Try.Foreseen != "" {
		turn.findings = append(turn.findings, c.Try.Foreseen)
	}
	if c.way.byTurns && len(turn.findings) > 0 {
		s.spoilt = append(s.spoilt[max(0, len(s.spoilt)+1-mostSpoilt):], turn)
	}
}

// culprits lists the workloads that a turn's bugs need. None is known until those bugs have been shrunk.
func (s *Search) culprits(turn *spoiltTurn) (workloads []plan.Word) {
	for _, l := range s.leads {
		if l.Bug.Harmless() || !slices.ContainsFunc(turn.findings, func(id string) bool { return l.Bug.Explains(id, turn.needs) }) {
			continue
		}
		for _, route := range l.Bug.Routes {
			workloads = append(workloads, route.Workloads()...)
		}
	}
	return slices.DeleteFunc(turn.needs.Workloads(), func(w plan.Word) bool { return !slices.Contains(workloads, w) })
}

// shunned lists the workloads that keep spoiling turns.
func (s *Search) shunned() []plan.Word {
	spoiled := map[plan.Word]int{}
	for _, turn := range s.spoilt {
		for _, w := range s.culprits(turn) {
			spoiled[w]++
		}
	}
	return slices.DeleteFunc(slices.Clone(s.space.Workloads), func(w plan.Word) bool { return spoiled[w] < shunAfter })
}

// repeatSpoilt returns the oldest turn that a shunned workload spoilt, under the other workloads.
func (s *Search) repeatSpoilt() (mutate.Plan, bool) {
	isShunned := func(w plan.Word) bool { return slices.Contains(s.mutator.Shunned, w) }
	for _, turn := range s.spoilt {
		if !turn.repeated && slices.ContainsFunc(s.culprits(turn), isShunned) {
			turn.repeated = true
			return s.mutator.Again(turn.plan)
		}
	}
	return mutate.Plan{}, false
}
