package shrink

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// race gives every candidate one trial before any has a second, and stops the
// others when one shows the signature.
func (s *search) race(ctx context.Context, stage []plan.Candidate) (winner plan.Candidate, proof *results.Result) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for queue := s.owed(stage); len(queue) > 0 && ctx.Err() == nil; queue = s.owed(stage) {
		s.runAll(ctx, queue, func(c plan.Candidate, r results.Result) {
			switch {
			case ctx.Err() != nil:
			case s.shows(r):
				winner, proof = c, &r
				stop()
			case !replay.Conclusive(r.Verdict) && s.undecided[c.Change] < retries:
				s.undecided[c.Change]++
			default:
				s.misses[c.Change]++
				s.blind = s.blind || r.Verdict == checkers.Error
			}
		})
	}
	return winner, proof
}

// shows refuses a finding that a candidate brought about by breaking the system's
// rules, as dropping one step of several can.
func (s *search) shows(r results.Result) bool {
	return replay.Shows(r.Judgement, s.Signature) && slices.ContainsFunc(r.Findings, func(f checkers.Finding) bool {
		return f.Is(s.Signature) && (s.OperatorError || f.OperatorError == "")
	})
}

// owed lists a candidate once for each trial that it has left.
func (s *search) owed(stage []plan.Candidate) []plan.Candidate {
	var queue []plan.Candidate
	for trial := range s.trials() {
		for _, c := range stage {
			if trial >= s.misses[c.Change] {
				queue = append(queue, c)
			}
		}
	}
	return queue
}

// measure runs the best scenario, and adds the runs to a rate.
func (s *search) measure(ctx context.Context, runs int, rate *replay.Rate) {
	queue := slices.Repeat([]plan.Candidate{{Scenario: s.best.Scenario}}, runs)
	s.runAll(ctx, queue, func(_ plan.Candidate, r results.Result) {
		// A run that was cut short could only ever count as a failure.
		if ctx.Err() != nil {
			return
		}
		if rate.Count(r.Judgement, s.Signature); s.shows(r) {
			s.best.Proof = &r
		}
	})
}

// runAll runs the queue in order until ctx ends. Calls of ended do not overlap.
func (s *search) runAll(ctx context.Context, queue []plan.Candidate, ended func(plan.Candidate, results.Result)) {
	var (
		mu   sync.Mutex
		runs errgroup.Group
	)
	runs.SetLimit(s.Parallel)
	for _, c := range queue {
		runs.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			r := s.Runner.Run(ctx, c.Scenario)
			mu.Lock()
			defer mu.Unlock()
			s.best.Trials++
			if r.Verdict == checkers.Error {
				s.best.Errors++
			}
			ended(c, r)
			return nil
		})
	}
	_ = runs.Wait() // no run returns an error
}
