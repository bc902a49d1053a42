package search

import (
	"cmp"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// The search only wants to know what a bug needs, so it spends far less than sunder shrink: one try
// on each candidate, and only on those that do without something. A need that is left by bad luck
// goes when the bug next shows without it.
const (
	mostShrinkingTries = 8
	// mostLostInARow ends the shrinking of a bug that seldom shows in any plan.
	mostLostInARow = 3
)

// shrinking is how far a lead has been shrunk.
type shrinking struct {
	// foreseen is the simplest scenario, if its try was only heading for the bug. That is
	// enough to learn what the bug needs, and too little for the plan that is kept to show it.
	foreseen *plan.Scenario
	// suspects are positions in the lead's plan.
	suspects []int
	// tried holds the needs of each candidate so far.
	tried []bugs.Needs
	lost  int
}

// shrinkingTry returns the next try for a lead. If there is none, it settles what the bug needs.
func (s *Search) shrinkingTry(l *lead) (*Case, error) {
	best, err := s.planFor(l)
	best.Scenario = cmp.Or(l.shrinking.foreseen, best.Scenario)
	needs, state := bugs.NeedsOf(best.Scenario, s.space), &l.shrinking
	for _, sc := range s.candidates(l, best.Scenario) {
		if err != nil || len(state.tried) >= mostShrinkingTries || state.lost >= mostLostInARow {
			break
		}
		p, unfit := s.space.Fit(mutate.Plan{Scenario: sc, Faults: best.Faults})
		fewer := bugs.NeedsOf(p.Scenario, s.space)
		// If an earlier candidate with these needs and more did not show the bug, neither will this one.
		// An earlier candidate that did show it has all the needs of the best.
		lost := func(tried bugs.Needs) bool { return fewer.Within(tried) && !needs.Within(tried) }
		if unfit != nil || !fewer.Fewer(needs) || slices.ContainsFunc(state.tried, lost) {
			continue
		}
		state.tried = append(state.tried, fewer)
		cause := l.Bug.Cause
		// A try that ends for a symptom looks for its cause.
		ids := append([]string{cause}, l.Bug.Symptoms...)
		ends := func(findings []checkers.Finding) bool {
			return slices.ContainsFunc(ids, func(id string) bool { return shows(s.Counted(findings), id) })
		}
		return newCase(p, &try.Try{Ends: ends, Familiar: []string{cause}}, "shrink "+cause), nil
	}
	l.Bug.Routes = []bugs.Needs{needs}
	return nil, s.save(l)
}

// candidates lists simpler scenarios, those that are likeliest to gain much first.
func (s *Search) candidates(l *lead, sc *plan.Scenario) (all []*plan.Scenario) {
	usual, idle := *sc, *sc
	usual.Nodes = s.space.Sizes[0]
	calm := usual
	calm.Steps, calm.Set, calm.TimeLimit = nil, nil, plan.Duration(s.space.Pace.TimeLimit/2)
	idle.Workload, idle.Set = []plan.Word{plan.None}, nil
	all = fewerWorkloads(sc, l.witnesses)
	stages := slices.Concat(plan.Around(sc, l.shrinking.suspects...), slices.Collect(plan.Simpler(sc)))
	if bugs.AboutData(l.Bug.Cause) {
		all = append(all, &calm)
	} else {
		all = slices.Insert(all, 0, &idle)
	}
	stages = slices.Insert(stages, min(1, len(stages)), []plan.Candidate{{Scenario: &usual}})
	for _, c := range slices.Concat(stages...) {
		if len(c.Scenario.Steps) == 0 {
			c.Scenario.TimeLimit = calm.TimeLimit
		}
		if !bugs.AboutData(l.Bug.Cause) || !slices.Contains(c.Scenario.Workload, plan.None) {
			all = append(all, c.Scenario)
		}
	}
	return all
}

// fewerWorkloads keeps only the witnesses, or else each half of many workloads.
func fewerWorkloads(sc *plan.Scenario, witnesses []plan.Word) (all []*plan.Scenario) {
	var parts [][]plan.Word
	if len(witnesses) > 0 {
		parts = append(parts, witnesses)
	} else if len(sc.Workload) > 2 {
		parts = slices.Collect(slices.Chunk(sc.Workload, (len(sc.Workload)+1)/2))
	}
	for _, part := range parts {
		fewer := *sc
		fewer.Workload = part
		all = append(all, &fewer)
	}
	return all
}

func shows(findings []checkers.Finding, id string) bool {
	return slices.ContainsFunc(bugs.Sightings(findings), func(seen bugs.Sighting) bool { return seen.Shows(id) })
}

func (s *Search) noteShrinking(c *Case, ran mutate.Plan, o Outcome) error {
	l := c.lead
	shown := c.Try.Foreseen != "" || shows(o.Result.Findings, l.Bug.Cause)
	// A try may end before it checks the cause's property. A symptom then counts for the cause.
	cleared := slices.ContainsFunc(o.Result.Properties, func(p checkers.Property) bool {
		return p.Name == fingerprint.Property(l.Bug.Cause) && p.Status == checkers.Held
	})
	shown = shown || !cleared && c.Try.Ends(o.Result.Findings)
	if !shown || !slices.Contains(s.leads, l) {
		l.shrinking.lost++
		return nil
	}
	l.shrinking.suspects, l.shrinking.lost = nil, 0
	if c.Try.Foreseen != "" {
		l.shrinking.foreseen = ran.Scenario
		return nil
	}
	l.Scenario, l.shrinking.foreseen = ran.Scenario, nil
	return s.save(l)
}
