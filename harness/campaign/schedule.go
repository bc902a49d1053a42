package campaign

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/replay"
)

const (
	// mostErrors in a row close a cell, whose server probably cannot be had here.
	mostErrors = 3
	// casesPerReplay keeps three quarters of the runs for looking further.
	casesPerReplay = 3
)

// task is a case that has yet to be drawn.
type task struct {
	cell int
	Case
}

// progress is how far a cell has come.
type progress struct {
	// round is the next to start, or 0 if there is none.
	round int
	done  map[int]bool
	// errors counts those since the last run without one.
	errors int
	// spent is the time that the conclusive runs took.
	conclusive int
	spent      time.Duration
}

// schedule decides what runs next.
type schedule struct {
	*Session
	cells []progress
	// replays are those still owed, for the signatures in seen.
	replays []task
	seen    map[string]bool
	// retries are the inconclusive rounds that are owed their second attempt.
	retries []task
	// credit is the cases begun, less casesPerReplay for each replay.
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

// note learns from a run, and owes replays for each new signature in it.
func (q *schedule) note(r record) {
	i := slices.IndexFunc(q.campaign.cells, func(c *cell) bool { return c.name == r.Cell })
	if i < 0 {
		return
	}
	p := &q.cells[i]
	// Where rounds are counted, one stall would otherwise decide the campaign.
	if again := (task{i, Case{Cell: r.Cell, Round: r.Round}}); r.Replay == "" && p.done[r.Round] {
		q.retries = slices.DeleteFunc(q.retries, func(t task) bool { return t == again })
	} else if r.Replay == "" && r.Verdict == checkers.Inconclusive && q.campaign.cells[i].entry.Seeds != nil {
		q.retries = append(q.retries, again)
	}
	p.done[r.Round] = true
	p.errors++
	if !r.Failed {
		p.errors = 0
	}
	if replay.Conclusive(r.Verdict) {
		p.conclusive, p.spent = p.conclusive+1, p.spent+r.Duration
	}
	for _, f := range r.Findings {
		if standing, _ := q.standing(f, r.Version); standing == Fresh && !q.seen[f.id()] {
			q.seen[f.id()] = true
			owed := task{i, Case{Cell: r.Cell, Round: r.Round, Replay: f.id()}}
			q.replays = append(q.replays, slices.Repeat([]task{owed}, q.Replays)...)
		}
	}
}

// usual is the mean length of a cell's conclusive runs, or 0.
func (q *schedule) usual(cell int) time.Duration {
	return q.cells[cell].spent / time.Duration(max(1, q.cells[cell].conclusive))
}

// open reports whether a run of the cell is likely to work, and to end in time.
func (q *schedule) open(cell int) bool {
	return q.cells[cell].errors < mostErrors && (q.Budget == 0 || time.Since(q.began)+q.usual(cell) <= q.Budget)
}

// take returns a retry or a replay if one is due, or else the earliest round of any cell.
func (q *schedule) take() (task, bool) {
	if i := slices.IndexFunc(q.retries, func(t task) bool { return q.open(t.cell) }); i >= 0 {
		t := q.retries[i]
		q.retries = slices.Delete(q.retries, i, i+1)
		return t, true
	}
	first := -1
	for i, p := range q.cells {
		if p.round > 0 && q.open(i) && (first < 0 || p.round < q.cells[first].round) {
			first = i
		}
	}
	owed := slices.IndexFunc(q.replays, func(t task) bool { return q.open(t.cell) })
	switch {
	case owed >= 0 && (first < 0 || q.credit >= casesPerReplay):
		t := q.replays[owed]
		q.replays, q.credit = slices.Delete(q.replays, owed, owed+1), q.credit-casesPerReplay
		return t, true
	case first < 0:
		return task{}, false
	}
	t := task{first, Case{Cell: q.campaign.cells[first].name, Round: q.cells[first].round}}
	q.advance(first)
	q.credit++
	return t, true
}
