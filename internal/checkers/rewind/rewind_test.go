package rewind_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/set"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/rewind"
)

// store is a stand-in that keeps a log of writes, and writes the history of its own run.
type store struct {
	history.History
	rng *rand.Rand
	log []history.Op
	ids int
}

func newStore(seed uint64) *store {
	s := &store{rng: rand.New(rand.NewPCG(seed, 0))}
	s.Header.Workloads = []string{"register", "set"}
	return s
}

func (s *store) now() time.Duration { return time.Duration(len(s.Events)+1) * time.Millisecond }

func (s *store) add(e history.Event) {
	e.Index, e.Time = len(s.Events), s.now()
	s.Events = append(s.Events, e)
}

// do carries out a request at once.
func (s *store) do(op history.Op) {
	s.ids++
	op.ID, op.Node, op.Outcome = int64(s.ids), "n1", history.Begin
	if op.F != history.Read {
		op.Value = strconv.Itoa(s.ids)
		s.log = append(s.log, op)
	}
	s.add(history.Event{Op: new(op)})
	for _, w := range s.log {
		switch {
		case op.F != history.Read || w.Key != op.Key:
		case w.F == history.Insert:
			op.Elements = append(op.Elements, w.ID)
		default:
			op.Value = w.Value
		}
	}
	op.Outcome = history.OK
	s.add(history.Event{Op: &op})
}

var (
	write   = history.Op{Workload: "register", F: history.Write, Key: "k"}
	read    = history.Op{Workload: "register", F: history.Read, Key: "k"}
	insert  = history.Op{Workload: "set", F: history.Insert, Key: "s"}
	readSet = history.Op{Workload: "set", F: history.Read, Key: "s"}
)

func (s *store) load(requests int) {
	for range requests {
		s.do([]history.Op{write, read, insert, insert, readSet}[s.rng.IntN(5)])
	}
}

func (s *store) mark(found bool) history.Mark {
	return history.Mark{Key: "mark", Sent: s.now(), Acked: s.now(), Found: found}
}

// recover cuts the log to a length, and returns the writes that this loses.
func (s *store) recover(length int, r history.Rewind, marks ...history.Mark) []history.Op {
	lost := slices.Clone(s.log[length:])
	s.ids += 3
	s.add(history.Event{Step: &history.Step{ID: s.ids, Text: "recover", Outcome: history.Begin}})
	s.add(history.Event{Step: &history.Step{ID: s.ids - 1, Parent: s.ids, Outcome: history.OK, Rewind: &r}})
	s.log = s.log[:length]
	s.add(history.Event{Step: &history.Step{ID: s.ids - 2, Parent: s.ids, Outcome: history.OK, Resumed: &history.Resumed{At: s.now(), Marks: marks}}})
	return lost
}

// lawfulRecovery keeps all up to a mark, and some of what follows.
func (s *store) lawfulRecovery() []history.Op {
	promised, mark := len(s.log), s.mark(true)
	s.load(30)
	return s.recover(promised+s.rng.IntN(len(s.log)-promised+1), history.Rewind{Kept: mark.Sent}, mark)
}

func (s *store) judge(t *testing.T) (checkers.Judgement, []checkers.Recovery) {
	s.add(history.Event{Phase: history.PhaseFinal})
	s.do(read)
	s.do(readSet)
	s.add(history.Event{End: &history.End{}})
	epochs := rewind.EpochsOf(&s.History)
	all := []checkers.Checker{checkers.Func(epochs.Check), epochs.Each(linearizability.Registers(linearizability.Budget{})), epochs.Each(set.Checker())}
	return checkers.Judge(t.Context(), &s.History, all...), epochs.Recoveries()
}

func (s *store) want(t *testing.T, verdict checkers.Verdict, property string) {
	t.Helper()
	j, _ := s.judge(t)
	if j.Verdict != verdict || property != "" && !slices.ContainsFunc(j.Findings, func(f checkers.Finding) bool { return f.Is(property) }) {
		t.Fatalf("got %s, %+v, %q; want %s %s", j.Verdict, j.Findings, j.Reasons, verdict, property)
	}
}

func TestLawfulLossesPassAndAreCountedWithinBounds(t *testing.T) {
	for seed := range uint64(200) {
		s := newStore(seed)
		var lost []int
		for range 1 + seed%3 {
			s.load(60)
			lost = append(lost, len(s.lawfulRecovery()))
		}
		s.load(60)
		j, costs := s.judge(t)
		if j.Verdict != checkers.Pass || len(costs) != len(lost) {
			t.Fatalf("seed %d: got %s, %+v, %q, with %d recoveries", seed, j.Verdict, j.Findings, j.Reasons, len(costs))
		}
		for i, c := range costs {
			if c.Lost > lost[i] || c.Lost+c.MaybeLost < lost[i] || c.Outage <= 0 {
				t.Fatalf("seed %d: recovery %d lost %d writes, and was told as %+v", seed, i, lost[i], c)
			}
		}
	}
}

func TestOneWriteTooManyIsAViolation(t *testing.T) {
	for seed := range uint64(50) {
		s := newStore(seed)
		s.load(60)
		s.do(insert)
		// The mark is claimed to be found, so that only the workload's checker can tell.
		s.add(history.Event{Stall: &history.Stall{}})
		length, mark := len(s.log)-1, s.mark(true)
		s.load(30)
		s.recover(length, history.Rewind{Kept: mark.Sent}, mark)
		s.load(60)
		s.want(t, checkers.Violation, set.Property)
	}
}

func TestALostWriteMayNotComeBackLater(t *testing.T) {
	s := newStore(1)
	s.load(60)
	length, mark := len(s.log), s.mark(true)
	s.do(write)
	lost := s.recover(length, history.Rewind{Kept: mark.Sent}, mark)
	s.do(read)
	s.log = append(s.log, lost...)
	s.want(t, checkers.Violation, linearizability.Property)
}

func TestAnAnomalyThatARecoveryWipesOutIsStillFound(t *testing.T) {
	s := newStore(1)
	s.load(60)
	length, mark := len(s.log), s.mark(true)
	s.do(write)
	s.log = s.log[:length]
	s.do(read)
	s.recover(length, history.Rewind{Kept: mark.Sent}, mark)
	s.load(60)
	s.want(t, checkers.Violation, linearizability.Property)
}

func TestMarksDecideTheRecovery(t *testing.T) {
	for _, c := range []struct {
		name          string
		before, after bool
		verdict       checkers.Verdict
		finding       string
	}{
		{"as of the backup", true, false, checkers.Pass, ""},
		{"older than the backup", false, false, checkers.Violation, "/recovery/kept-write-lost"},
		{"newer than the backup", true, true, checkers.Violation, "/recovery/not-restored"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStore(1)
			s.load(60)
			length, before := len(s.log), s.mark(c.before)
			s.do(read)
			after := s.mark(c.after)
			s.load(30)
			s.recover(length, history.Rewind{Kept: before.Sent, Undone: after.Sent}, before, after)
			s.load(60)
			s.want(t, c.verdict, c.finding)
		})
	}
}

func TestARecoveryWithNoEvidenceCannotPass(t *testing.T) {
	unmarked := newStore(1)
	unmarked.recover(0, history.Rewind{})
	unmarked.load(60)
	unmarked.want(t, checkers.Inconclusive, "")

	oneMark := newStore(1)
	mark := oneMark.mark(true)
	oneMark.recover(0, history.Rewind{Kept: mark.Sent, Undone: mark.Sent}, mark)
	oneMark.load(60)
	oneMark.want(t, checkers.Inconclusive, "")

	unfinished := newStore(1)
	unfinished.load(60)
	unfinished.lawfulRecovery()
	unfinished.Events = unfinished.Events[:len(unfinished.Events)-1]
	unfinished.want(t, checkers.Inconclusive, "")
}

func TestAWatchFromBeforeARecoveryVouchesForNothing(t *testing.T) {
	s := newStore(1)
	s.load(60)
	s.ids++
	watch := history.Op{ID: int64(s.ids), Workload: "register", F: history.Watch, Key: "other", Outcome: history.Begin}
	s.add(history.Event{Op: &watch})
	length, mark := len(s.log), s.mark(true)
	s.do(write)
	lost := s.recover(length, history.Rewind{Kept: mark.Sent}, mark)
	s.ids++
	receive := history.Op{ID: int64(s.ids), Workload: "register", F: history.Receive, Watch: watch.ID, Outcome: history.Begin}
	s.add(history.Event{Op: new(receive)})
	receive.Outcome, receive.Edits = history.OK, []history.Edit{{Key: lost[0].Key, Value: lost[0].Value}}
	s.add(history.Event{Op: &receive})
	s.want(t, checkers.Pass, "")
}

func TestAWriteThatMetTheRestoredStoreEarlyDoesNotHideTheLoss(t *testing.T) {
	s := newStore(1)
	s.load(60)
	length, mark := len(s.log), s.mark(true)
	s.load(30)
	lost := s.recover(length, history.Rewind{Kept: mark.Sent, Undone: mark.Sent}, mark, history.Mark{Key: "after", Sent: mark.Sent, Acked: mark.Sent})
	resumed := s.Events[len(s.Events)-1].Step
	s.Events = s.Events[:len(s.Events)-1]
	s.do(insert)
	resumed.Resumed.At = s.now()
	s.add(history.Event{Step: resumed})
	s.load(60)
	// The first of the writes was sent at the very time of the backup.
	if j, costs := s.judge(t); j.Verdict != checkers.Pass || costs[0].Lost < len(lost)-1 || costs[0].Lost > len(lost) {
		t.Errorf("got %s and %+v, want a pass with %d writes lost", j.Verdict, costs, len(lost))
	}
}

// backUp returns a function that restores the store as it is now, or with another log.
func (s *store) backUp() (restore func(log []history.Op), log []history.Op) {
	before := s.mark(true)
	s.do(read)
	after := s.mark(false)
	return func(log []history.Op) {
		s.recover(0, history.Rewind{Kept: before.Sent, Undone: after.Sent}, before, after)
		s.log = slices.Clone(log)
	}, slices.Clone(s.log)
}

func TestARestoreThatKeepsClientsWritesIsFound(t *testing.T) {
	s := newStore(1)
	s.load(60)
	restore, _ := s.backUp()
	s.load(30)
	restore(s.log)
	s.load(60)
	s.want(t, checkers.Violation, "/recovery/not-restored")
}

func TestALaterBackupBringsBackWhatAnEarlierRestoreLost(t *testing.T) {
	for _, whole := range []bool{true, false} {
		s := newStore(1)
		s.load(60)
		restoreOld, older := s.backUp()
		s.load(60)
		restoreNew, newer := s.backUp()
		restoreOld(older)
		s.load(30)
		if whole {
			restoreNew(newer)
			s.want(t, checkers.Pass, "")
		} else {
			restoreNew(older)
			s.want(t, checkers.Violation, set.Property)
		}
	}
}

func TestAnEpochThatWasGivenUpOnIsNoPass(t *testing.T) {
	s := newStore(1)
	s.lawfulRecovery()
	for gaveUp, want := range map[bool]checkers.Status{true: checkers.Undecided, false: checkers.Held} {
		standIn := checkers.Func(func(_ context.Context, h *history.History) checkers.Report {
			if len(h.Events) < len(s.Events) {
				return checkers.Report{Properties: []checkers.Property{{Status: checkers.Undecided}}, GaveUp: gaveUp}
			}
			return checkers.Report{Properties: []checkers.Property{{Status: checkers.Held}}}
		})
		if got := rewind.EpochsOf(&s.History).Each(standIn).Check(t.Context(), &s.History).Properties[0].Status; got != want {
			t.Errorf("if the checker gave up is %v: got %s", gaveUp, got)
		}
	}
}
