package campaign

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/search"
	"github.com/sunder-harness/sunder/harness/replay"
)

const (
	// maxErrors is how many harness failures in a row stop a cell. Its server is then probably
	// not available on this machine.
	maxErrors = 3
	// casesPerReplay is how many new cases start for each replay, so that three quarters of
	// the runs look for new findings.
	casesPerReplay = 3
)

// task is a case whose scenario has not been generated yet.
type task struct {
	cell int
	Case
	// replayed is the folder of the run that a replay repeats.
	replayed string
	// guided is the case of a search, and err why it could give none.
	guided *search.Case
	err    error
}

// progress is how far a cell has come.
type progress struct {
	// round is the next to start, or 0 if there is none.
	round int
	done  map[int]bool
	// errors counts the consecutive runs in which the harness failed.
	errors int
	// conclusive counts the runs that passed or found a violation, and spent is the time that they took.
	conclusive int
	spent      time.Duration
}

// schedule decides what runs next.
type schedule struct {
	*Session
	cells []progress
	// replays have yet to start. seen holds the findings for which replays have been queued.
	replays []task
	seen    map[string]bool
	// retries are the inconclusive rounds whose one further attempt has yet to start.
	retries []task
	// credit is the number of new cases begun, less casesPerReplay for each replay begun.
	credit int
}

func newSchedule(s *Session) *schedule {
	q := &schedule{Session: s, cells: make([]progress, len(s.campaign.cells)), seen: map[string]bool{}}
	for i := range q.cells {
		q.cells[i].done = map[int]bool{}
	}
	for _, r := range s.journal.records {
		q.note(r)
		if i := slices.IndexFunc(q.replays, func(t task) bool { return t.Replay == r.Replay }); i >= 0 {
			q.replays = slices.Delete(q.replays, i, i+1)
		}
	}
	for i := range q.cells {
		// Whatever caused the errors may have been mended since.
		q.cells[i].errors = 0
		q.advance(i)
	}
	return q
}

func (q *schedule) advance(cell int) {
	p := &q.cells[cell]
	for p.round = q.campaign.next(q.Shard, cell, p.round); p.round > 0 && p.done[p.round]; {
		p.round = q.campaign.next(q.Shard, cell, p.round)
	}
}

// note updates a cell's progress with a finished run, and queues replays for each new finding in it.
func (q *schedule) note(r record) {
	i := slices.IndexFunc(q.campaign.cells, func(c *cell) bool { return c.name == r.Cell })
	if i < 0 {
		return
	}
	p := &q.cells[i]
	// In a cell with a fixed number of seeds, an inconclusive round is tried once more.
	// Otherwise one stall of the machine could decide the campaign's verdict.
	if again := (task{cell: i, Case: Case{Cell: r.Cell, Round: r.Round}}); r.Replay == "" && p.done[r.Round] {
		q.retries = slices.DeleteFunc(q.retries, func(t task) bool { return t == again })
	} else if r.Replay == "" && r.Verdict == checkers.Inconclusive && q.campaign.cells[i].entry.Seeds != nil && q.guides[i] == nil {
		q.retries = append(q.retries, again)
	}
	p.done[r.Round] = true
	p.errors++
	if !r.Failed {
		p.errors = 0
	}
	if r.Try != nil {
		return
	}
	if replay.Conclusive(r.Verdict) {
		p.conclusive, p.spent = p.conclusive+1, p.spent+r.Duration
	}
	for _, f := range r.Findings {
		if standing, _ := q.standing(f, r.Version); standing == Fresh && !q.seen[f.id()] {
			q.seen[f.id()] = true
			owed := task{cell: i, Case: Case{Cell: r.Cell, Round: r.Round, Replay: f.id()}, replayed: r.Run}
			q.replays = append(q.replays, slices.Repeat([]task{owed}, q.Replays)...)
		}
	}
}

// meanDuration is the mean length of a cell's conclusive runs, or 0.
func (q *schedule) meanDuration(cell int) time.Duration {
	return q.cells[cell].spent / time.Duration(max(1, q.cells[cell].conclusive))
}

// canRun reports whether a run of the cell is likely to work, and to end within the budget.
func (q *schedule) canRun(cell int) bool {
	return q.cells[cell].errors < maxErrors && (q.Budget == 0 || time.Since(q.began)+q.meanDuration(cell) <= q.Budget)
}

// owed returns what a guided cell's search must run to confirm or to shrink a bug.
func (q *schedule) owed() (task, bool) {
	for i, g := range q.guides {
		if g == nil || q.cells[i].errors >= maxErrors {
			continue
		}
		// A lead that has been put off may need a few long runs yet.
		ending := q.cells[i].round == 0 || q.Budget > 0 && time.Since(q.began)+4*q.meanDuration(i) > q.Budget
		if c, err := g.Owed(ending); c != nil || err != nil {
			return task{cell: i, Case: Case{Cell: q.campaign.cells[i].name}, guided: c, err: err}, true
		}
	}
	return task{}, false
}

// take returns what is owed, or a retry or a replay if one is due, or else the earliest round of any cell.
func (q *schedule) take() (task, bool) {
	if t, ok := q.owed(); ok {
		return t, true
	}
	if i := slices.IndexFunc(q.retries, func(t task) bool { return q.canRun(t.cell) }); i >= 0 {
		t := q.retries[i]
		q.retries = slices.Delete(q.retries, i, i+1)
		return t, true
	}
	first := -1
	for i, p := range q.cells {
		if p.round > 0 && q.canRun(i) && (first < 0 || p.round < q.cells[first].round) {
			first = i
		}
	}
	owed := slices.IndexFunc(q.replays, func(t task) bool { return q.canRun(t.cell) })
	switch {
	case owed >= 0 && (first < 0 || q.credit >= casesPerReplay):
		t := q.replays[owed]
		q.replays, q.credit = slices.Delete(q.replays, owed, owed+1), q.credit-casesPerReplay
		return t, true
	case first < 0:
		return task{}, false
	}
	t := task{cell: first, Case: Case{Cell: q.campaign.cells[first].name, Round: q.cells[first].round}}
	q.advance(first)
	q.credit++
	return t, true
}
