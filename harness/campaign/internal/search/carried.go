package search

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// This file takes up the bugs that earlier campaigns left in the corpus, and decides when one may be forgotten.

// Ended is an ordinary run that has ended.
type Ended struct {
	// Run names its folder, and Why is that of its case.
	Run, Why string
	Verdict  checkers.Verdict
	// Findings are fingerprints.
	Findings []string
}

// clears reports whether a run that did not show a bug had a fair chance to. A crash or a stuck member may keep
// a plan from reaching the bug, and a checker that has found one thing wrong may look no further.
func (e Ended) clears(bug *bugs.Bug) bool {
	hides := func(id string) bool {
		return !bugs.WrongAnswer(id) || fingerprint.Property(id) == fingerprint.Property(bug.Cause)
	}
	return e.Verdict == checkers.Pass || len(e.Findings) > 0 && !slices.ContainsFunc(e.Findings, hides)
}

// adoptBugs makes leads of the corpus's bugs. One that this campaign could not have found is left alone.
func (s *Search) adoptBugs(past []Ended) (err error) {
	for _, e := range slices.Clone(s.corpus.Bugs) {
		fitted, unfit := s.space.Fit(planOf(e))
		if unfit != nil || !maps.Equal(fitted.Scenario.Set.With(e.Scenario.Set), fitted.Scenario.Set) {
			s.Unfit++
			continue
		}
		l := &lead{Entry: e, altered: !sameConditions(e.Scenario, fitted.Scenario)}
		l.confirmed = slices.ContainsFunc(past, func(run Ended) bool { return slices.Contains(e.Bug.Runs, run.Run) })
		if l.clearedBy(past) {
			continue
		}
		s.leads = append(s.leads, l)
		// Shards find the same bugs, and their corpora may have been merged.
		if s.twin(l) != nil {
			err = errors.Join(err, s.save(l))
		}
	}
	return err
}

// sameConditions compares what a campaign lays over every plan, apart from the server's version.
func sameConditions(a, b *plan.Scenario) bool {
	return a.Config == b.Config && a.Secure == b.Secure && a.MaxOutage == b.MaxOutage &&
		a.TimeLimit == b.TimeLimit && reflect.DeepEqual(a.Rate, b.Rate) && maps.Equal(a.Set, b.Set)
}

// clearedBy reports whether a campaign that resumes has already made all of a lead's runs, and left no doubt.
func (l *lead) clearedBy(past []Ended) bool {
	var runs, cleared int
	for _, run := range past {
		if run.Why != confirming(l.Bug) {
			continue
		}
		runs++
		if run.clears(l.Bug) {
			cleared++
		}
	}
	return !l.confirmed && len(l.Bug.Runs) > 0 && runs >= l.mostRuns() && 2*cleared >= runs
}

// noteMiss counts a run that did not confirm its lead, and gives the lead up after its last.
func (s *Search) noteMiss(l *lead, o Outcome) error {
	run := Ended{Verdict: o.Result.Verdict}
	for _, seen := range bugs.Sightings(o.Result.Findings) {
		run.Findings = append(run.Findings, seen.Cause.ID())
	}
	l.misses++
	if o.Result.HarnessFailed || !run.clears(l.Bug) {
		l.undecided++
	}
	if l.misses < l.mostRuns() {
		return nil
	}
	s.doubts[l.Bug.Cause]++
	if l.undecided == 0 && !l.altered || len(l.Bug.Runs) == 0 {
		return s.drop(l)
	}
	// Neither a bad night nor a change of settings shows that a bug has been mended, so it stays in the corpus.
	s.setAside(l)
	if 2*l.undecided > l.misses {
		s.unchecked = append(s.unchecked, l.Entry)
	}
	return nil
}
