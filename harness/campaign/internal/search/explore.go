package search

import (
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/internal/try"
)

const (
	// triesPerOrdinary spaces the ordinary runs, each of which costs as much as several tries.
	triesPerOrdinary = 20
	// A plan that has what a bug needs is let through with a chance between these, and the less
	// often the more surely the bug shows.
	leastChance, mostChance = 0.2, 0.5
)

// Next returns a case that explores. If late is set, the campaign is far enough along that it
// should have an ordinary run to rest its verdict on.
func (s *Search) Next(late bool) (*Case, error) {
	ordinary := s.sinceOrdinary >= triesPerOrdinary || late && !s.concluded && !s.awaited
	p, err := s.draw(ordinary)
	if err != nil {
		return nil, err
	}
	if ordinary {
		s.sinceOrdinary, s.awaited = 0, true
		return newCase(p.Plan, nil, "make all the final checks"), nil
	}
	s.sinceOrdinary++
	t := s.tryOf(p.Plan)
	t.Trace, t.List = !p.way.untraced && (!s.listed || len(s.functions) > 0), !s.listed
	t.Hasty = s.rand.IntN(4) > 0
	c := newCase(p.Plan, t, p.how)
	c.way = p.way
	return c, nil
}

// barred reports whether a plan is kept out because it has what a bug needs. A low roll, from 0 to 1, lets it through.
func (s *Search) barred(p mutate.Plan, roll float64) bool {
	needs := bugs.NeedsOf(p.Scenario, s.space)
	return slices.ContainsFunc(s.leads, func(l *lead) bool {
		missRate := float64(l.met-l.shown) / float64(l.met+1)
		if l.Bug.Harmless() {
			missRate = 1
		}
		return l.Bug.Threatens(needs) && roll >= min(mostChance, leastChance+missRate)
	})
}

// noteEncounters counts how often a plan that has what a bug needs shows it.
func (s *Search) noteEncounters(c *Case, ran mutate.Plan, o Outcome) {
	needs := bugs.NeedsOf(ran.Scenario, s.space)
	for _, l := range s.leads {
		if !l.Bug.Threatens(needs) {
			continue
		}
		l.met++
		again := func(f checkers.Finding) bool { return l.Bug.Has(f.ID()) || l.Bug.Resembles(f.ID(), needs) }
		if l.Bug.Has(c.Try.Foreseen) || slices.ContainsFunc(o.Result.Findings, again) {
			l.shown++
		}
	}
}

// tryOf returns a try that ends at the first finding which no known bug explains, and which would be followed.
func (s *Search) tryOf(p mutate.Plan) *try.Try {
	needs, t := bugs.NeedsOf(p.Scenario, s.space), new(try.Try)
	// The run asks from its own goroutine, so it gets the answers and not the bugs.
	for _, l := range s.leads {
		for _, id := range append([]string{l.Bug.Cause}, l.Bug.Symptoms...) {
			if !l.confirmed || !l.Bug.Explains(id, needs) {
				continue
			}
			t.Familiar = append(t.Familiar, id)
			if l.Bug.Harmless() {
				t.Harmless = append(t.Harmless, id)
			}
		}
	}
	for id, doubts := range s.doubts {
		if doubts >= mostDoubts {
			t.Familiar = append(t.Familiar, id)
		}
	}
	t.Ends = func(findings []checkers.Finding) bool {
		return slices.ContainsFunc(bugs.Sightings(s.Counted(findings)), func(seen bugs.Sighting) bool {
			return !slices.Contains(t.Familiar, seen.Cause.ID())
		})
	}
	return t
}
