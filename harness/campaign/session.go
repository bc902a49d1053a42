package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// Options say how to run a campaign.
type Options struct {
	// Dir is the campaign's folder. A shard works in a folder of its own inside it.
	Dir   string
	Shard Shard
	// Seed decides every case. If it is nil it is that of the campaign in Dir, or
	// else today's date, on which shards agree without being told.
	Seed *int64
	// Budget limits the campaign's total time, including that spent before it was resumed.
	// Zero means no limit.
	Budget   time.Duration
	Parallel int
	// Replays is how often the run that first shows a new signature is repeated.
	Replays int
	// MaxSize is the size in bytes to which passing runs are pruned.
	MaxSize int64
	Known   []Known
	// Runner runs a case into a new folder inside dir. It is called from several
	// goroutines, and ends early with its context.
	Runner func(ctx context.Context, c Case, dir string) results.Result
	// Ended, if set, is called for each run that goes into the journal.
	Ended func(Case, results.Result)

	// Guided steers the random plans by what earlier ones reached, so the seed no longer fixes them.
	Guided bool
	// Corpus is the folder in which a guided campaign keeps what it learns. By default it is inside Dir.
	Corpus string
	// Progress, if set, is called about once a second in a guided campaign.
	Progress func(Progress)
}

// Session is a campaign in its folder, new or resumed.
type Session struct {
	Options
	campaign *Campaign
	journal  *journal
	// began is when the campaign would have begun, had it never been interrupted.
	began time.Time
	// resumed is how many runs the folder held at the start.
	resumed int
	// overdue names the runs that were cut short when they had already taken longer than their
	// cell's mean.
	overdue []string
	// guides has one for each cell, which is nil unless the cell is guided.
	guides []*guide
}

// Open reads the campaign's journal from the folder, if there is one. It writes nothing, and
// any error is the user's to correct.
func (c *Campaign) Open(o Options) (*Session, error) {
	if o.Shard.Count > 1 {
		o.Dir = filepath.Join(o.Dir, fmt.Sprintf("shard-%d-of-%d", o.Shard.Index, o.Shard.Count))
	}
	if err := cmp.Or(c.checkGuided(o), mayWriteIn(o.Dir, o.Guided)); err != nil {
		return nil, err
	}
	j, err := readJournal(o.Dir)
	if err != nil {
		return nil, err
	}
	year, month, day := time.Now().UTC().Date()
	if j.intactSize == 0 {
		j.header = header{Format, c.Name, *cmp.Or(o.Seed, new(int64(year*10000+int(month)*100+day))), c.matrixDigest(), o.Guided}
	}
	o.Seed = cmp.Or(o.Seed, &j.header.Seed)
	switch {
	case j.header.Matrix != c.matrixDigest():
		return nil, fmt.Errorf("%s holds runs of other plans or another build, from the campaign %s: repeat its command to resume it, or choose another --out", o.Dir, j.header.Name)
	case j.header.Guided != o.Guided:
		return nil, fmt.Errorf("%s holds this campaign %s --guided: repeat its command to resume it, or choose another --out", o.Dir, map[bool]string{true: "with", false: "without"}[j.header.Guided])
	case j.header.Seed != *o.Seed:
		return nil, fmt.Errorf("%s holds this campaign with seed %d: give that seed to resume it, or choose another --out", o.Dir, j.header.Seed)
	}
	return &Session{Options: o, campaign: c, journal: j}, nil
}

// Finished is how many runs the folder already holds.
func (s *Session) Finished() int { return len(s.journal.records) }

// finishedRun is a task with its result.
type finishedRun struct {
	task
	result results.Result
	// run is the folder's content, for a search.
	run *replay.Run
	// cutShort means that the budget or an interrupt may have stopped the run early.
	cutShort bool
}

// Run runs cases until they, the budget or ctx end, and then writes the
// summaries. An error means that the campaign's folder could not be written.
func (s *Session) Run(parent context.Context) (*Summary, error) {
	release, err := s.journal.begin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }()
	if err := s.openGuides(); err != nil {
		return nil, err
	}
	s.resumed = s.Finished()
	s.began = time.Now()
	if s.Finished() > 0 {
		s.began = s.began.Add(-s.journal.records[s.Finished()-1].At)
	}
	ctx, stop := context.WithCancel(parent)
	defer stop()
	if s.Budget > 0 {
		ctx, stop = context.WithDeadline(ctx, s.began.Add(s.Budget))
		defer stop()
	}
	var (
		queue    = newSchedule(s)
		finished = make(chan finishedRun)
		running  int
		failure  error
		tick     = time.NewTicker(time.Second)
	)
	defer tick.Stop()
	for {
		for running < s.Parallel && ctx.Err() == nil {
			t, ok := queue.take()
			if !ok {
				break
			}
			s.guideTask(&t)
			running++
			go func() { finished <- s.runTask(ctx, t) }()
		}
		if running == 0 {
			break
		}
		select {
		case <-tick.C:
			s.tellProgress()
		case e := <-finished:
			running--
			if err := s.recordRun(e, queue); err != nil {
				failure = cmp.Or(failure, err)
				stop()
			}
		}
	}
	summary := s.summarize(parent.Err() != nil)
	return summary, errors.Join(failure, s.dropSettledTries(), s.prune(), s.write(summary))
}

func (s *Session) runTask(ctx context.Context, t task) finishedRun {
	e := finishedRun{task: t}
	if t.guided == nil && t.err == nil {
		e.Scenario, e.err = s.scenarioOf(t)
	}
	switch {
	case e.err != nil:
		e.result.Verdict, e.result.Reasons = checkers.Error, []string{"make the plan: " + e.err.Error()}
		return e
	case t.guided != nil:
		s.runGuided(ctx, &e)
	default:
		e.result = s.Runner(ctx, e.Case, s.Dir)
	}
	e.cutShort = ctx.Err() != nil
	return e
}

// scenarioOf draws a round's plan. That of a guided cell cannot be drawn again, so a replay reads it.
func (s *Session) scenarioOf(t task) (*plan.Scenario, error) {
	if s.guides[t.cell] == nil {
		return s.campaign.draw(s.campaign.cells[t.cell], t.Round, *s.Seed)
	}
	run, err := replay.Open(filepath.Join(s.Dir, t.replayed), s.campaign.harness.OwnFaults...)
	if err != nil {
		return nil, err
	}
	fitted, err := s.campaign.space(s.campaign.cells[t.cell]).Fit(mutate.Plan{Scenario: run.Scenario})
	return fitted.Scenario, err
}

// recordRun adds a run to the journal. One that was cut short and is inconclusive is left out,
// so that it runs again when the campaign resumes. Its folder is deleted unless the run had
// taken longer than usual, which can mean that the cluster was failing to recover.
func (s *Session) recordRun(e finishedRun, queue *schedule) error {
	if e.cutShort && checkers.Worst(e.result.Verdict) == checkers.Inconclusive {
		if usual := queue.meanDuration(e.cell); !e.Try && usual > 0 && e.result.Duration > usual {
			s.overdue = append(s.overdue, filepath.Base(e.result.Dir))
			return nil
		}
		return os.RemoveAll(e.result.Dir)
	}
	if g := s.guides[e.cell]; g != nil && e.Replay != "" {
		e.keepOnly(g.Counted(e.result.Findings))
	}
	r, err := recordOf(s.campaign.cells[e.cell], e.Case, e.result), error(nil)
	if e.guided != nil {
		r, err = s.noteGuided(&e)
	}
	r.At = time.Since(s.began)
	queue.note(r)
	if s.Ended != nil {
		s.Ended(e.Case, e.result)
	}
	return errors.Join(err, s.journal.add(r), s.prune())
}
