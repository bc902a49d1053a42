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
	if !c.way.byTurns {
		return
	}
	turn := &spoiltTurn{plan: c.plan, needs: bugs.NeedsOf(c.plan.Scenario, s.space)}
	for _, f := range o.Result.Findings {
		if c.Try.Hinders(f) {
			turn.findings = append(turn.findings, f.ID())
		}
	}
	if c.Try.Foreseen != "" {
		turn.findings = append(turn.findings, c.Try.Foreseen)
	}
	if len(turn.findings) > 0 {
		s.spoilt = append(s.spoilt[max(0, len(s.spoilt)+1-mostSpoilt):], turn)
	}
}

// spoiltBy lists the turns that ran into a lead's bug.
func (s *Search) spoiltBy(l *lead) []*spoiltTurn {
	return slices.DeleteFunc(slices.Clone(s.spoilt), func(turn *spoiltTurn) bool {
		return !slices.ContainsFunc(turn.findings, func(id string) bool { return l.Bug.Explains(id, turn.needs) })
	})
}

// culprit returns the workload that more of the turns have than any other, among those that the bug's routes need if it has any.
// The turns often single it out long before the bug has been shrunk. It need not be in all of them, since
// another workload may meet the bug now and then. A wrong guess mends itself, as turns without it are spoilt too.
func (s *Search) culprit(bug *bugs.Bug, turns []*spoiltTurn) (workload plan.Word, ok bool) {
	most := shunAfter - 1
	for _, w := range s.space.Workloads {
		if slices.ContainsFunc(bug.Routes, func(route bugs.Needs) bool { return !slices.Contains(route.Workloads(), w) }) {
			continue
		}
		switch count := len(slices.DeleteFunc(slices.Clone(turns), func(turn *spoiltTurn) bool { return !slices.Contains(turn.needs.Workloads(), w) })); {
		case count > most:
			workload, most = w, count
		case count == most:
			workload = ""
		}
	}
	return workload, workload != ""
}

// shun tells the mutator which workloads keep spoiling turns, and notes the turns that are owed again.
func (s *Search) shun() {
	s.mutator.Shunned, s.owedTurns = nil, nil
	for _, l := range s.leads {
		turns := s.spoiltBy(l)
		if w, ok := s.culprit(l.Bug, turns); ok && !l.Bug.Harmless() {
			s.mutator.Shunned = append(s.mutator.Shunned, w)
			s.owedTurns = append(s.owedTurns, slices.DeleteFunc(turns, func(turn *spoiltTurn) bool { return turn.repeated })...)
		}
	}
}

// repeatSpoilt draws a turn that is owed, under the other workloads.
func (s *Search) repeatSpoilt() (d drawn, ok bool) {
	if len(s.owedTurns) == 0 {
		return d, false
	}
	d.how, d.repeats = "try a fault again, clear of a known bug", s.owedTurns[s.rand.IntN(len(s.owedTurns))]
	d.Plan, ok = s.mutator.Again(d.repeats.plan)
	return d, ok
}
