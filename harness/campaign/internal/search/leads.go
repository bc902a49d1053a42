package search

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	// mostMisses is how many ordinary runs a lead gets, each twice as long as the last.
	mostMisses = 3
	// mostStuckMisses is for a cluster that gets stuck. The next fault often frees it, so its runs are not
	// made longer. It gets more of them instead, which add up to as many faults: 1 + 2 + 4.
	mostStuckMisses = 1<<mostMisses - 1
	// mostSpares is how many more plans a lead keeps. Each is good for one more ordinary run.
	mostSpares = 3
	// mostDoubts is how often a fingerprint becomes a lead in vain before it is followed no more.
	mostDoubts = 2
)

// lead is a bug that this campaign is looking into, or has confirmed.
type lead struct {
	// Entry has the bug, and the shortest plan that is known to show it.
	*corpus.Entry
	// confirmed means that an ordinary run of this campaign has shown it, and misses counts those that have not.
	confirmed bool
	misses    int
	// undecided counts the misses that may have had no chance to show it.
	undecided int
	// altered means that it is from the corpus, and that this campaign runs its plan with other settings.
	altered bool
	// stops are the crash points that came nearest to the try's finding.
	stops []checkers.Stop
	// witnesses are the workloads whose clients saw it.
	witnesses []plan.Word
	// frames are the server's functions on the stack of its crash, the innermost first.
	frames []string
	// spares are the plans of later tries that showed it, and spent counts those that have had their run.
	// The first try may have met the bug by a long chance, and a later one on its usual way.
	spares []mutate.Plan
	spent  int
	// running counts its runs that are under way.
	running   int
	shrinking shrinking
	// met counts the tries that had what the bug needs, and shown those of them that showed it.
	met, shown int
}

// mostRuns is how many ordinary runs the lead gets.
func (l *lead) mostRuns() int {
	if bugs.Stuck(l.Bug.Cause) {
		return mostStuckMisses + len(l.spares)
	}
	return mostMisses + len(l.spares)
}

// busy reports whether the lead must wait for a run to end. Once a stuck cluster has proved
// rare, its runs go side by side: each waits out a deadline, and in turn they would outlast the budget.
func (l *lead) busy() bool {
	sideBySide := bugs.Stuck(l.Bug.Cause) && !l.confirmed && l.misses > 0 && l.misses+l.running < l.mostRuns()
	return l.running > 0 && !sideBySide
}

// Bugs lists those that ordinary runs of this campaign have shown, and those that such runs have neither shown nor ruled out.
func (s *Search) Bugs() (confirmed, pending []*corpus.Entry) {
	for _, l := range s.leads {
		if l.confirmed {
			confirmed = append(confirmed, l.Entry)
		} else {
			pending = append(pending, l.Entry)
		}
	}
	return confirmed, append(pending, s.unchecked...)
}

// resembling returns a confirmed bug that a finding is very likely a case of, or nil. The finding then needs
// no run of its own, unless the user has excused that bug: it would otherwise be excused with it.
func (s *Search) resembling(id string, needs bugs.Needs) *lead {
	for _, l := range s.leads {
		if l.confirmed && (l.Bug.Resembles(id, needs) || l.Bug.CrashesAs(id)) && !s.excused(l.Bug.Cause) {
			return l
		}
	}
	return nil
}

// explaining returns the lead that a sighting is a case of, or nil. Of several, it prefers one
// for which the plan had all that it needs, and then one that has been shrunk.
func (s *Search) explaining(seen bugs.Sighting, needs bugs.Needs) *lead {
	for _, test := range []func(*lead) bool{
		func(l *lead) bool { return l.Bug.InTheWay(needs) },
		func(l *lead) bool { return len(l.Bug.Routes) > 0 },
		func(l *lead) bool { return l.confirmed },
		func(*lead) bool { return true },
	} {
		if i := slices.IndexFunc(s.leads, func(l *lead) bool { return l.Bug.Explains(seen.Cause.ID(), needs) && test(l) }); i >= 0 {
			return s.leads[i]
		}
	}
	return nil
}

// noteFindings makes leads of a try's findings. The try may be one that shrinks a lead, whose own findings are no news.
func (s *Search) noteFindings(ran mutate.Plan, o Outcome, shrunk *lead) (err error) {
	needs := bugs.NeedsOf(ran.Scenario, s.space)
	for _, seen := range bugs.Sightings(o.Result.Findings) {
		if shrunk != nil && shrunk.Bug.Has(seen.Cause.ID()) {
			continue
		}
		l := s.explaining(seen, needs)
		if l != nil && !l.confirmed && len(l.spares) < mostSpares && o.Run != nil {
			l.spares = append(l.spares, s.space.Begun(ran, o.Run.History))
		}
		switch {
		case l == nil && s.doubts[seen.Cause.ID()] < mostDoubts && o.Run != nil:
			l = s.newLead(seen, s.space.Begun(ran, o.Run.History))
			l.witnesses, l.frames = workloadsIn(seen.Cause, o.Run.History), framesIn(seen.Cause, o.Run.History, s.functions)
			err = errors.Join(err, s.save(l))
		case l != nil && l.Bug.Learn(seen, needs):
			err = errors.Join(err, s.save(l))
		}
	}
	return err
}

func (s *Search) newLead(seen bugs.Sighting, p mutate.Plan) *lead {
	l := &lead{Entry: &corpus.Entry{Scenario: p.Scenario, Faults: p.Faults, Bug: new(bugs.Bug)}, stops: seen.Cause.Stops}
	l.Bug.Cause = seen.Cause.ID()
	l.Bug.Blame(seen)
	s.leads = append(s.leads, l)
	return l
}

// noteOrdinary confirms whatever an ordinary run has shown.
func (s *Search) noteOrdinary(c *Case, ran mutate.Plan, o Outcome) (err error) {
	needs, asked := bugs.NeedsOf(ran.Scenario, s.space), c.lead
	for _, seen := range bugs.Sightings(o.Result.Findings) {
		l := s.explaining(seen, needs)
		if asked != nil && seen.Accounts(asked.Bug.Cause) && slices.Contains(s.leads, asked) {
			// A try ends at the first symptom. The whole run may show that it has a known cause.
			asked.Bug.Blame(seen)
			if l != nil && l != asked && l.confirmed {
				l.Bug.Absorb(asked.Bug)
				err = errors.Join(err, s.corpus.Put(l.Entry), s.drop(asked))
			} else {
				l = asked
			}
		}
		if l == nil {
			l = s.resembling(seen.Cause.ID(), needs)
		}
		if l == nil {
			l = s.newLead(seen, ran)
		}
		if !l.confirmed && len(l.Bug.Routes) == 0 && o.Run != nil {
			l.Scenario, l.Faults, l.shrinking.suspects = ran.Scenario, ran.Faults, o.Run.Suspects(seen.Cause)
			l.witnesses = workloadsIn(seen.Cause, o.Run.History)
		}
		l.confirmed = true
		l.Bug.Learn(seen, needs)
		l.Bug.ShownBy(filepath.Base(o.Result.Dir))
		err = errors.Join(err, s.save(l))
	}
	if asked == nil || asked.confirmed || !slices.Contains(s.leads, asked) {
		return err
	}
	return errors.Join(err, s.noteMiss(asked, o))
}

// twin returns another lead that has turned out to be the same bug, or nil.
func (s *Search) twin(l *lead) *lead {
	if i := slices.IndexFunc(s.leads, func(other *lead) bool { return other != l && bugs.Same(other.Bug, l.Bug) }); i >= 0 {
		return s.leads[i]
	}
	return nil
}

// save writes a lead to the corpus, as a part of its twin if it has one.
func (s *Search) save(l *lead) error {
	if twin := s.twin(l); twin != nil {
		// The plan that is kept must be one that shows the cause, on this version if possible.
		cause := twin.Bug.Cause
		twin.Bug.Absorb(l.Bug)
		if twin.Bug.Cause != cause || l.confirmed && !twin.confirmed && l.Bug.Cause == cause {
			twin.Scenario, twin.Faults = l.Scenario, l.Faults
		}
		twin.confirmed = twin.confirmed || l.confirmed
		return errors.Join(s.corpus.Put(twin.Entry), s.drop(l))
	}
	sc := *l.Scenario
	sc.Comment = "Found by a guided campaign: " + l.Bug.Cause + "."
	l.Scenario = &sc
	// A campaign that lacks the faults which shrinking took out can then run it too.
	l.Faults = s.space.FaultsLeft(planOf(l.Entry))
	return s.corpus.Put(l.Entry)
}

// setAside stops following a lead, and leaves it in the corpus.
func (s *Search) setAside(l *lead) {
	s.leads = slices.DeleteFunc(s.leads, func(other *lead) bool { return other == l })
}

func (s *Search) drop(l *lead) error {
	s.setAside(l)
	return s.corpus.Drop(l.Entry)
}
