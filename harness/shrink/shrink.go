// Package shrink turns a long plan that fails into a short one that fails in the
// same way.
//
// Every trial costs a cluster, and a failure may show only now and then. So the
// episodes around the finding are tried first, a change that has lost the failure
// is not tried again, and a candidate gets as many trials as the failure's
// measured rate calls for.
package shrink

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

const (
	// risk is the accepted chance of rejecting a candidate that still fails.
	risk = 0.15
	// mostTrials keeps a rare failure from spending the budget on one candidate.
	mostTrials = 10
	// retries is how many trials without a conclusion a candidate is forgiven. A
	// stall can cause one, but so can a change that leaves too little to judge.
	retries = 2
	// samples is how many runs the first estimate of the rate rests on.
	samples = 3
)

// Runner runs scenarios.
type Runner interface {
	// Check says why a scenario cannot run, without starting anything.
	Check(*plan.Scenario) error
	// Run may be called from several goroutines. It ends early with its context.
	Run(context.Context, *plan.Scenario) results.Result
}

// Options say what to shrink towards, and at what cost.
type Options struct {
	Runner Runner
	// Signature, which may be a fingerprint, is the finding that a candidate must show. No other counts.
	Signature string
	// OperatorError means that the finding came after one, so a candidate's may too.
	OperatorError bool
	// Suspects are the positions, from 0, of the steps to try on their own first.
	Suspects []int
	// Budget covers the search and the runs that measure the final rate.
	Budget time.Duration
	// Parallel is how many clusters run at once, and Repeat how many runs measure
	// the final rate. Both are at least 1.
	Parallel, Repeat int
	// Improved is told of each new best scenario, and of the change that led to it.
	// An error ends the search.
	Improved func(best Outcome, change string) error
}

// Outcome is the simplest scenario that was seen to fail.
type Outcome struct {
	Scenario *plan.Scenario
	// Proof is a run of Scenario that shows the signature. It is nil if no run did.
	Proof *results.Result
	// Rate is measured afresh after the search, whose own runs were chosen for failing.
	Rate replay.Rate
	// Trials counts every run that was started, and Errors those in which the harness failed.
	Trials, Errors int
	// Minimal means that the search ran out of candidates, and could try each.
	Minimal bool
}

type search struct {
	Options
	start *plan.Scenario
	best  Outcome
	// earlier holds each shrunk scenario that the best has replaced.
	earlier []*plan.Scenario
	// seen pools the runs of each scenario that has been the best.
	seen replay.Rate
	// misses counts, for each change, the trials that lost the failure.
	misses map[string]int
	// undecided counts those that came to no conclusion.
	undecided map[string]int
	// blind is set once a failure of the harness has counted against a candidate.
	blind bool
}

// Shrink searches until nothing simpler fails, the budget is spent, or ctx ends.
// An error is one that Improved returned.
func Shrink(ctx context.Context, sc *plan.Scenario, o Options) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Budget)
	defer cancel()
	start := *sc
	// A control refers to steps and settings that may not survive.
	start.Control = nil
	s := &search{Options: o, start: &start, best: Outcome{Scenario: &start}, misses: map[string]int{}, undecided: map[string]int{}}

	// The long plan is slow to run, so its rate is measured only if no shortcut works.
	if _, err := s.improve(ctx, slices.Values(plan.Around(&start, o.Suspects...))); err != nil {
		return s.best, err
	}
	s.measure(ctx, samples, &s.seen)
	if s.best.Proof == nil {
		s.measure(ctx, mostTrials-samples, &s.seen)
	}
	if s.best.Proof == nil {
		s.best.Rate = s.seen
		return s.best, nil
	}
	for improved := true; improved; {
		var err error
		searching, stop := s.searchTime(ctx)
		improved, err = s.improve(searching, plan.Simpler(s.best.Scenario))
		s.best.Minimal = !improved && searching.Err() == nil && !s.blind
		stop()
		if err != nil {
			return s.best, err
		}
	}
	s.measure(ctx, s.Repeat, &s.best.Rate)
	s.retreat(ctx)
	return s.best, nil
}

// retreat goes back to the last scenario that mostly fails, if the best does not:
// one more line is cheaper than a reproduction that seldom works.
func (s *search) retreat(ctx context.Context) {
	mostly := func(r replay.Rate) bool { return 2*r.Shown > r.Runs }
	simplest := s.best
	if simplest.Rate.Runs == 0 || mostly(simplest.Rate) {
		return
	}
	for _, earlier := range slices.Backward(s.earlier) {
		// A failure that is rare in any form would otherwise grow again by luck.
		if len(earlier.Steps) > len(simplest.Scenario.Steps)+1 {
			break
		}
		s.best.Scenario, s.best.Rate = earlier, replay.Rate{}
		if s.measure(ctx, s.Repeat, &s.best.Rate); s.best.Rate.Runs >= simplest.Rate.Runs && mostly(s.best.Rate) {
			return
		}
	}
	s.best.Scenario, s.best.Proof, s.best.Rate = simplest.Scenario, simplest.Proof, simplest.Rate
}

// searchTime ends early enough for the final runs, but leaves the search at
// least half of the budget.
func (s *search) searchTime(ctx context.Context) (context.Context, context.CancelFunc) {
	rounds := (s.Repeat + s.Parallel - 1) / s.Parallel
	// A run's duration leaves out its set-up and its checking.
	reserve := time.Duration(rounds) * s.best.Proof.Duration * 5 / 4
	end, _ := ctx.Deadline()
	return context.WithDeadline(ctx, end.Add(-min(reserve, s.Budget/2)))
}

// trials is how often a candidate must pass before it is given up.
func (s *search) trials() int {
	if s.seen.Runs == 0 {
		return 1
	}
	// Laplace's estimate, so that three failures of three do not count as certainty.
	rate := float64(s.seen.Shown+1) / float64(s.seen.Runs+2)
	n := 1
	// The chance that n passes come before the second failure.
	for n < mostTrials && math.Pow(1-rate, float64(n))*(1+float64(n)*rate) > risk {
		n++
	}
	return n
}

// improve makes the first candidate that fails the best.
func (s *search) improve(ctx context.Context, stages iter.Seq[[]plan.Candidate]) (bool, error) {
	for stage := range stages {
		if ctx.Err() != nil {
			break
		}
		stage = slices.DeleteFunc(stage, func(c plan.Candidate) bool {
			return s.misses[c.Change] >= s.trials() || s.Runner.Check(c.Scenario) != nil
		})
		for winner, proof := s.race(ctx, stage); proof != nil; winner, proof = s.race(ctx, stage) {
			shown := 1
			// A small gain is not worth a scenario that failed by luck.
			if s.best.Proof != nil && len(s.best.Scenario.Steps)-len(winner.Scenario.Steps) <= 1 {
				if _, again := s.race(ctx, []plan.Candidate{winner}); again == nil {
					continue
				}
				shown++
			}
			s.seen.Shown += shown
			s.seen.Runs += shown + s.misses[winner.Change]
			delete(s.misses, winner.Change)
			if s.best.Scenario != s.start {
				s.earlier = append(s.earlier, s.best.Scenario)
			}
			s.best.Scenario, s.best.Proof = winner.Scenario, proof
			return true, s.Improved(s.best, winner.Change)
		}
	}
	return false, nil
}
