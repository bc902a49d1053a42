package search

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// Search is not safe for concurrent use.
type Search struct {
	// Unfit counts the corpus's bugs whose plans this campaign could not have drawn.
	Unfit int

	space   *mutate.Space
	mutator *mutate.Mutator
	corpus  *corpus.Corpus
	rand    *rand.Rand
	// excused reports whether the user has listed a fingerprint as known.
	excused func(id string) bool

	// functions lists the server's own, once listed is set. It stays empty if the server cannot be traced.
	functions []string
	listed    bool
	// parents holds what is known of each kept plan that has been looked at.
	parents map[*corpus.Entry]*parent
	leads   []*lead
	// unchecked holds the corpus's bugs that were given up because most of their runs were undecided.
	unchecked []*corpus.Entry
	// doubts counts, by fingerprint, the leads that no ordinary run would confirm.
	doubts map[string]int
	ways   []*way
	// spoilt holds the latest turns that ran into a bug, and owedTurns those of them that may be given again.
	spoilt, owedTurns []*spoiltTurn
	// opened counts the workloads that have had their opening try, which has no fault.
	opened int

	// sinceOrdinary counts the tries since the last ordinary run began.
	sinceOrdinary int
	// awaited is set while an ordinary run is under way, and concluded once one that explores has come to a verdict.
	awaited, concluded bool
}

// New begins a search, or resumes one. past lists the ordinary runs that its campaign has made so far.
func New(space *mutate.Space, c *corpus.Corpus, rng *rand.Rand, past []Ended, excused func(id string) bool) (*Search, error) {
	s := &Search{
		space: space, corpus: c, rand: rng, excused: excused,
		parents: map[*corpus.Entry]*parent{}, doubts: map[string]int{},
	}
	s.mutator = &mutate.Mutator{
		Space: space, Rand: rng,
		Stops: func(function string) int { return c.Reached.Tries[novelty.Crash.Of(function)] },
		Mate:  func() mutate.Plan { return s.pickParent().plan },
	}
	s.ways = s.listWays()
	// The opening is for an empty corpus. Later, workloads run with no fault only in that way's share of the time.
	if len(c.Plans) > 0 {
		s.opened = len(space.Workloads)
	}
	return s, s.adoptBugs(past)
}

// Case is one run that the search asks for.
type Case struct {
	Scenario *plan.Scenario
	// Try is nil for an ordinary run.
	Try *try.Try
	// Why says what the run is for.
	Why string

	plan mutate.Plan
	// way is set if the run is to explore.
	way *way
	// lead is set if the run is to confirm or to shrink one.
	lead *lead
}

func newCase(p mutate.Plan, t *try.Try, why string) *Case {
	sc := *p.Scenario
	sc.Comment = "From a guided campaign, to " + why + "."
	return &Case{Scenario: &sc, Try: t, Why: why, plan: p}
}

// Outcome is what came of a case.
type Outcome struct {
	Result results.Result
	// Run is nil if the run's folder could not be read.
	Run *replay.Run
}

// Note takes in the outcome of a case, and returns its findings without those that the search
// itself brought about. An error means that the corpus could not be written.
func (s *Search) Note(c *Case, o Outcome) ([]checkers.Finding, error) {
	if c.lead != nil {
		c.lead.running--
	}
	ran := c.plan
	if o.Run != nil {
		// The saved plan has the points that were drawn at run time.
		if fitted, err := s.space.Fit(mutate.Plan{Scenario: o.Run.Scenario, Faults: ran.Faults}); err == nil {
			ran = fitted
		}
	}
	o.Result.Findings = slices.DeleteFunc(s.Counted(o.Result.Findings), func(f checkers.Finding) bool {
		// Cancelled requests can upset a server, but cannot make its data wrong.
		return c.Try != nil && c.Try.Cut > 0 && f.From > c.Try.Cut && !bugs.AboutData(f.ID())
	})
	switch {
	case c.Try == nil:
		// A run that confirms a bug may have no fault, or no workload, and so is nothing to rest a pass on.
		s.awaited, s.concluded = false, s.concluded || c.lead == nil && (o.Result.Verdict == checkers.Pass || len(o.Result.Findings) > 0)
		return o.Result.Findings, s.noteOrdinary(c, ran, o)
	case c.lead != nil:
		return o.Result.Findings, errors.Join(s.noteFindings(ran, o, c.lead), s.noteShrinking(c, ran, o))
	}
	c.way.tries, c.way.spent = c.way.tries+1, c.way.spent+o.Result.Duration
	s.noteEncounters(c, ran, o)
	s.noteSpoilt(c, o)
	return o.Result.Findings, errors.Join(s.noteFindings(ran, o, nil), s.noteReach(c, ran, o))
}

// Counted leaves out the findings that came after a mutant broke the system's rules, unless the user asked for that.
func (s *Search) Counted(findings []checkers.Finding) []checkers.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f checkers.Finding) bool {
		return f.OperatorError != "" && !s.space.DrawsOperatorErrors()
	})
}

// Unreached lists the server's functions that no try has reached, and says how many it has in all.
// That is 0 if they have not been listed.
func (s *Search) Unreached() (names []string, of int) {
	return slices.DeleteFunc(slices.Clone(s.functions), func(name string) bool {
		return s.corpus.Reached.Tries[novelty.Function.Of(name)] > 0
	}), len(s.functions)
}
