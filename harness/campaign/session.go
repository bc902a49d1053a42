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
	// Budget counts the time spent before an interrupt too. Zero means no limit.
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
	// Ended, if set, is told of each run that counts.
	Ended func(Case, results.Result)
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
	// overdue are the runs that were stopped after their cell's usual length.
	overdue []string
}

// Open reads what a folder holds of the campaign. It writes nothing, and every
// error is one of the input.
func (c *Campaign) Open(o Options) (*Session, error) {
	if o.Shard.Count > 1 {
		o.Dir = filepath.Join(o.Dir, fmt.Sprintf("shard-%d-of-%d", o.Shard.Index, o.Shard.Count))
	}
	j, err := readJournal(o.Dir)
	if err != nil {
		return nil, err
	}
	year, month, day := time.Now().UTC().Date()
	if j.whole == 0 {
		j.header = header{Format, c.Name, *cmp.Or(o.Seed, new(int64(year*10000+int(month)*100+day))), c.matrix()}
	}
	o.Seed = cmp.Or(o.Seed, &j.header.Seed)
	switch {
	case j.header.Matrix != c.matrix():
		return nil, fmt.Errorf("%s holds runs of other plans or another build, from the campaign %s: repeat its command to resume it, or choose another --out", o.Dir, j.header.Name)
	case j.header.Seed != *o.Seed:
		return nil, fmt.Errorf("%s holds this campaign with seed %d: give that seed to resume it, or choose another --out", o.Dir, j.header.Seed)
	}
	return &Session{Options: o, campaign: c, journal: j}, nil
}

// Finished is how many runs the folder already holds.
func (s *Session) Finished() int { return len(s.journal.records) }

// ending is a run that has come back.
type ending struct {
	task
	result results.Result
	// cut means that the run may have been stopped before its time.
	cut bool
}

// Run runs cases until they, the budget or ctx end, and then writes the
// summaries. An error means that the campaign's folder could not be written.
func (s *Session) Run(parent context.Context) (*Summary, error) {
	release, err := s.journal.begin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }()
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
		queue   = newSchedule(s)
		endings = make(chan ending)
		running int
		failure error
	)
	for {
		for running < s.Parallel && ctx.Err() == nil {
			t, ok := queue.take()
			if !ok {
				break
			}
			running++
			go func() { endings <- s.runTask(ctx, t) }()
		}
		if running == 0 {
			break
		}
		running--
		if err := s.keep(<-endings, queue); err != nil {
			failure = cmp.Or(failure, err)
			stop()
		}
	}
	summary := s.summarize(parent.Err() != nil)
	return summary, errors.Join(failure, s.prune(), s.write(summary))
}

func (s *Session) runTask(ctx context.Context, t task) ending {
	e := ending{task: t}
	var err error
	e.Scenario, err = s.campaign.draw(s.campaign.cells[t.cell], t.Round, *s.Seed)
	if err != nil {
		e.result.Verdict, e.result.Reasons = checkers.Error, []string{"make the plan: " + err.Error()}
		return e
	}
	e.result = s.Runner(ctx, e.Case, s.Dir)
	e.cut = ctx.Err() != nil
	return e
}

// keep records a run. One that was cut short with nothing to show is forgotten,
// so that it is run again when the campaign resumes. If it was overdue its folder
// stays, since a cluster that does not recover is what makes a run long.
func (s *Session) keep(e ending, queue *schedule) error {
	if e.cut && checkers.Worst(e.result.Verdict) == checkers.Inconclusive {
		if usual := queue.usual(e.cell); usual > 0 && e.result.Duration > usual {
			s.overdue = append(s.overdue, filepath.Base(e.result.Dir))
			return nil
		}
		return os.RemoveAll(e.result.Dir)
	}
	r := recordOf(s.campaign.cells[e.cell], e.Case, e.result)
	r.At = time.Since(s.began)
	queue.note(r)
	if s.Ended != nil {
		s.Ended(e.Case, e.result)
	}
	return errors.Join(s.journal.add(r), s.prune())
}
