package search

import (
	"errors"
	"slices"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// triesPerMiss come between a lead's ordinary runs, so that a bug which seldom shows does not hold up the search.
const triesPerMiss = 6

// Owed returns a case that confirms or shrinks a lead, or nil. These come before any that explores.
// If ending is set there will be few more of those, and nothing is put off.
func (s *Search) Owed(ending bool) (*Case, error) {
	// A bug from the corpus may name functions that this version lacks.
	if !s.listed && !ending {
		return nil, nil
	}
	if err := s.absorbLeads(); err != nil {
		return nil, err
	}
	for _, l := range slices.Clone(s.leads) {
		putOff := !ending && (!l.confirmed && l.misses > 0 && s.sinceOrdinary < triesPerMiss || s.behindAnother(l))
		mayBeStale := !s.listed && !l.confirmed && slices.ContainsFunc(l.Scenario.Steps, func(step plan.Step) bool { return s.space.Function(step) != "" })
		if l.busy() || putOff || mayBeStale || l.confirmed && len(l.Bug.Routes) > 0 {
			continue
		}
		next := s.confirmation
		if l.confirmed {
			next = s.shrinkingTry
		}
		c, err := next(l)
		if c != nil {
			c.lead, l.running = l, l.running+1
		}
		if c != nil || err != nil {
			return c, err
		}
	}
	return nil, nil
}

// absorbLeads makes each lead that has yet to be shrunk a part of the confirmed bug that it resembles.
// One run with many workloads may have confirmed a lead for each, and they would otherwise be shrunk one by one.
func (s *Search) absorbLeads() (err error) {
	for _, l := range slices.Clone(s.leads) {
		if l.running > 0 || len(l.shrinking.tried) > 0 || len(l.Bug.Routes) > 0 {
			continue
		}
		if like := s.resembling(l.Bug.Cause, bugs.NeedsOf(l.Scenario, s.space)); like != nil && like != l {
			like.Bug.TakeAsSymptom(l.Bug)
			err = errors.Join(err, s.save(like), s.drop(l))
		}
	}
	return err
}

// behindAnother reports whether a lead should wait for an earlier one, which it may turn out to resemble.
func (s *Search) behindAnother(l *lead) bool {
	needs, earlier := bugs.NeedsOf(l.Scenario, s.space), s.leads[:max(0, slices.Index(s.leads, l))]
	return bugs.AboutData(l.Bug.Cause) && slices.ContainsFunc(earlier, func(other *lead) bool {
		underWay := len(other.Bug.Routes) == 0 && (other.confirmed || other.misses == 0)
		return underWay && bugs.AboutData(other.Bug.Cause) && needs.SameFaults(bugs.NeedsOf(other.Scenario, s.space))
	})
}

func (s *Search) planFor(l *lead) (mutate.Plan, error) {
	if !s.listed {
		return s.space.Fit(planOf(l.Entry))
	}
	return s.space.Fit(s.space.Relocate(planOf(l.Entry), s.functions))
}

func (s *Search) confirmation(l *lead) (*Case, error) {
	p, err := s.planFor(l)
	if err != nil {
		s.Unfit++
		s.setAside(l)
		return nil, nil //nolint:nilerr // the summary tells of a plan that does not fit
	}
	switch turn := l.misses + l.running - l.spent; {
	case turn > 0 && l.spent < len(l.spares):
		p, l.spent = l.spares[l.spent], l.spent+1
	case bugs.Stuck(l.Bug.Cause) && turn%(len(l.spares)+1) > 0:
		p = l.spares[turn%(len(l.spares)+1)-1]
	default:
		p = s.sharpened(p, l, turn)
	}
	s.sinceOrdinary, s.awaited = 0, true
	return newCase(p, nil, confirming(l.Bug)), nil
}

// confirming is the Why of the runs that confirm a bug.
func confirming(bug *bugs.Bug) string { return "confirm " + bug.Cause }

// sharpened returns a lead's own plan for one of its turns, counted from 0, made likelier to show the bug.
func (s *Search) sharpened(p mutate.Plan, l *lead, turn int) mutate.Plan {
	// The second run has the whole plan, in case the focus was wrong.
	if focused, ok := s.space.Focus(p, l.stops); ok && turn != 1 {
		p = focused
	}
	if intense, err := s.space.Intense(p, l.witnesses); err == nil && len(l.witnesses) > 0 && turn != 1 {
		p = intense
	}
	// A rare bug needs more chances than the try gave it, so each miss doubles them.
	if !bugs.Stuck(l.Bug.Cause) {
		for range turn {
			if twice, err := s.space.Twice(p); err == nil {
				p = twice
			}
		}
	}
	if lingering, ok := s.mutator.Linger(p, l.frames); ok && turn == 1 {
		p = lingering
	}
	return p
}
