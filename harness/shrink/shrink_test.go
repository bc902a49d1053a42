package shrink_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/shrink"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

const bug = "toy/roster/lost"

// standIn is a Runner with no cluster. A run takes a second for each step and ten more.
type standIn struct {
	// shows returns the signature that a scenario's text fails with, or "".
	shows func(text string) string
	// stalls is how many of the first runs are inconclusive.
	stalls int
	mu     sync.Mutex
	ran    []*plan.Scenario
}

func (s *standIn) Check(sc *plan.Scenario) error {
	if sc.Nodes[""] < 3 {
		return errors.New("too few nodes")
	}
	return nil
}

func (s *standIn) Run(ctx context.Context, sc *plan.Scenario) (r results.Result) {
	r.Duration = time.Duration(10+len(sc.Steps)) * time.Second
	select {
	case <-ctx.Done():
		return r
	case <-time.After(r.Duration):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ran, r.Verdict = append(s.ran, sc), checkers.Pass
	if len(s.ran) <= s.stalls {
		r.Verdict = checkers.Inconclusive
	} else if signature := s.shows(string(sc.Marshal())); signature != "" {
		r.Verdict, r.Findings = checkers.Violation, []checkers.Finding{{Signature: signature}}
	}
	return r
}

// long has a stop at position 5 and a kill at position 16, among 22 pauses.
func long(t *testing.T) *plan.Scenario {
	noise := "  - pause: leader\n    for: 3s\n"
	text := "system: toy\nnodes: 5\nworkload: register\nset: {needed: 1, idle: 1}\ntime-limit: 100s\nsteps:\n" + strings.Repeat(noise, 5) +
		"  - stop: [n1, n2]\n    when: 4s\n    for: 8s\n" + strings.Repeat(noise, 10) + "  - kill: 2 followers\n" + strings.Repeat(noise, 7)
	sc, err := plan.Parse("long.yaml", strings.NewReader(text), nemesis.Kinds())
	if err != nil {
		t.Fatal(err)
	}
	return sc
}

func needing(parts ...string) func(string) string {
	return func(text string) string {
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
			return ""
		}
		return bug
	}
}

func options(runner *standIn) shrink.Options {
	return shrink.Options{
		Runner: runner, Signature: bug, Budget: 100 * time.Hour, Parallel: 2, Repeat: 4,
		Improved: func(shrink.Outcome, string) error { return nil },
	}
}

func run(t *testing.T, o shrink.Options) (out shrink.Outcome, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var err error
		if out, err = shrink.Shrink(t.Context(), long(t), o); err != nil {
			t.Fatal(err)
		}
		took = time.Since(start)
	})
	return out, took
}

func TestKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	runner := &standIn{shows: needing("stop:", "n2", "kill:", "needed")}
	out, _ := run(t, options(runner))
	want := "system: toy\nnodes: 3\nset: {needed: 1}\nworkload: none\nsteps:\n  - stop: n2\n    for: 1s\n  - kill: follower\n"
	if got := string(out.Scenario.Marshal()); got != want || !out.Minimal || out.Rate.String() != "4 of 4" {
		t.Errorf("minimal %v at %v:\n%s", out.Minimal, out.Rate, got)
	}
	if slices.ContainsFunc(runner.ran, func(sc *plan.Scenario) bool { return runner.Check(sc) != nil }) {
		t.Error("an invalid candidate cost a run")
	}
}

func TestDoesNotDriftToAnotherFailure(t *testing.T) {
	out, _ := run(t, options(&standIn{shows: func(text string) string {
		if strings.Contains(text, "kill:") {
			return bug
		}
		return "toy/set/other"
	}}))
	if steps := out.Scenario.Steps; len(steps) != 1 || steps[0].Verb != "kill" {
		t.Errorf("got\n%s", out.Scenario.Marshal())
	}
}

func TestDoesNotEndOnWhatFailedByLuck(t *testing.T) {
	luck := 2
	o := options(&standIn{shows: func(text string) string {
		if !strings.Contains(text, "steps:") && luck > 0 {
			luck--
			return bug
		}
		return needing("kill:")(text)
	}})
	o.Parallel = 1
	out, _ := run(t, o)
	if luck > 0 || len(out.Scenario.Steps) != 1 || out.Rate.String() != "4 of 4" {
		t.Errorf("at %v, with %d lucky runs left:\n%s", out.Rate, luck, out.Scenario.Marshal())
	}
}

func TestASuspectSparesTheLongRunsEvenAfterAStall(t *testing.T) {
	runner := &standIn{shows: needing("kill:"), stalls: 2}
	o := options(runner)
	o.Suspects = []int{16}
	run(t, o)
	if i := slices.IndexFunc(runner.ran, func(sc *plan.Scenario) bool { return len(sc.Steps) > 1 }); i >= 0 {
		t.Errorf("trial %d had %d steps", i+1, len(runner.ran[i].Steps))
	}
}

func TestARareFailureGetsMoreTrials(t *testing.T) {
	var small int
	const seeds = 20
	for seed := range uint64(seeds) {
		rng, always := rand.New(rand.NewPCG(seed, 0)), needing("stop:", "kill:")
		o := options(&standIn{shows: func(text string) string {
			if rng.Float64() > 0.35 {
				return ""
			}
			return always(text)
		}})
		o.Parallel = 1
		if out, _ := run(t, o); len(out.Scenario.Steps) <= 3 {
			small++
		}
	}
	if small < seeds*3/4 {
		t.Errorf("only %d of %d searches reached three steps", small, seeds)
	}
}

func TestTheBudgetEndsTheSearchAndLeavesTimeForTheRate(t *testing.T) {
	var saved shrink.Outcome
	o := options(&standIn{shows: needing("stop:", "kill:")})
	o.Budget, o.Improved = 6*time.Minute, func(best shrink.Outcome, _ string) error { saved = best; return nil }
	out, took := run(t, o)
	if took > o.Budget || out.Minimal || out.Rate.Runs != o.Repeat || saved.Scenario != out.Scenario || len(out.Scenario.Steps) >= 24 {
		t.Errorf("after %v: minimal %v at %v\n%s", took, out.Minimal, out.Rate, out.Scenario.Marshal())
	}
}

func TestAFailureThatNeverReturnsHasNoProof(t *testing.T) {
	out, _ := run(t, options(&standIn{shows: needing("never")}))
	if out.Proof != nil || out.Rate.String() != "0 of 10" || len(out.Scenario.Steps) != 24 {
		t.Errorf("got %+v", out)
	}
}
