package search

import (
	"errors"
	"math"
	"slices"

	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/symbols"
)

// These are how many features of each kind, and how many points of each kind, a kept plan remembers.
const (
	mostFirsts = 24
	mostPoints = 48
)

// parent is a kept plan, as it fits this campaign.
type parent struct {
	plan  mutate.Plan
	fits  bool
	picks int
}

// pickParent draws a kept plan by its worth, or returns nil. Until the server's functions are
// listed there is none, since a plan from another version may name one that is gone.
func (s *Search) pickParent() (picked *parent) {
	if !s.listed {
		return nil
	}
	var total float64
	for _, e := range s.corpus.Plans {
		p := s.parents[e]
		if p == nil {
			fitted, err := s.space.Fit(s.space.Relocate(planOf(e), s.functions))
			p = &parent{plan: fitted, fits: err == nil}
			s.parents[e] = p
		}
		if !p.fits {
			continue
		}
		// The square root keeps one plan with much news from crowding out the rest.
		weight := math.Sqrt(s.corpus.Worth(e)+0.01) / float64(1+p.picks)
		total += weight
		if s.rand.Float64()*total <= weight {
			picked = p
		}
	}
	return picked
}

func planOf(e *corpus.Entry) mutate.Plan {
	return mutate.Plan{Scenario: e.Scenario, Faults: e.Faults, Points: e.Points}
}

// noteReach counts what a try reached, and keeps its plan if any of that is new.
func (s *Search) noteReach(c *Case, ran mutate.Plan, o Outcome) (err error) {
	if o.Run == nil || o.Result.HarnessFailed {
		return nil
	}
	if c.Try.List {
		s.functions, s.listed = c.Try.Functions, true
		s.mutator.Leaderless = !slices.ContainsFunc(o.Run.History.Header.Rules.Layers, func(l history.Layer) bool { return l.HasLeader })
	}
	reach := novelty.Of(o.Run.History, c.Try)
	news := s.corpus.Reached.Add(reach)
	var firsts []novelty.Feature
	for _, kind := range []novelty.Kind{novelty.Function, novelty.Line, novelty.State} {
		firsts = append(firsts, s.rarest(slices.DeleteFunc(slices.Concat(news.Features, news.Elsewhere), func(f novelty.Feature) bool { return f.Kind() != kind }))...)
	}
	// The mutants of a plan that fails would mostly fail in the same way. A row of crash points is
	// used up, and another is drawn from its parent.
	kept := len(firsts) > 0 && !slices.ContainsFunc(o.Result.Findings, c.Try.Hinders) && c.Try.Foreseen == "" && !c.way.untraced
	if kept {
		err = s.corpus.Put(&corpus.Entry{Scenario: ran.Scenario, Faults: ran.Faults, Took: o.Result.Duration, Firsts: firsts, Points: s.samplePoints(reach.Points)})
	}
	return errors.Join(err, s.corpus.SaveReached())
}

func (s *Search) rarest(features []novelty.Feature) []novelty.Feature {
	s.rand.Shuffle(len(features), func(i, j int) { features[i], features[j] = features[j], features[i] })
	slices.SortStableFunc(features, func(a, b novelty.Feature) int { return s.corpus.Reached.Tries[a] - s.corpus.Reached.Tries[b] })
	return features[:min(len(features), mostFirsts)]
}

// samplePoints keeps some of the load's points and some of the steps'. The packages take turns, or
// generated code, which has by far the most functions, would get most of the crashes.
func (s *Search) samplePoints(points []novelty.Point) (sample []novelty.Point) {
	points = slices.DeleteFunc(points, func(p novelty.Point) bool {
		_, listed := slices.BinarySearch(s.functions, p.Function)
		return !listed
	})
	s.rand.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	slices.SortStableFunc(points, func(a, b novelty.Point) int { return s.mutator.Stops(a.Function) - s.mutator.Stops(b.Function) })
	for _, ofLoad := range []bool{true, false} {
		some := slices.DeleteFunc(slices.Clone(points), func(p novelty.Point) bool { return (p.Step == 0) != ofLoad })
		taken, turn := map[string]int{}, map[string]int{}
		for _, p := range some {
			pkg, _ := symbols.Split(p.Function)
			taken[pkg]++
			turn[p.Function] = taken[pkg]
		}
		slices.SortStableFunc(some, func(a, b novelty.Point) int { return turn[a.Function] - turn[b.Function] })
		sample = append(sample, some[:min(len(some), mostPoints)]...)
	}
	return sample
}
