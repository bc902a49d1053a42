package campaign

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/replay"
)

// minMisses is how many runs must all lack an expected finding before the scenario is blamed
// for that, and not chance.
const minMisses = 3

// Standing says whether a signature fails a campaign. Only Fresh does.
type Standing string

// The standings.
const (
	Fresh    Standing = "new"
	Listed   Standing = "known"
	Expected Standing = "expected"
)

// Summary is campaign.json: the outcome of a campaign, or of one shard.
type Summary struct {
	Format  int              `json:"format"`
	Name    string           `json:"name"`
	Seed    int64            `json:"seed"`
	Shard   Shard            `json:"shard,omitzero"`
	Verdict checkers.Verdict `json:"verdict"`
	// Reasons say why the campaign as a whole is inconclusive.
	Reasons []string      `json:"reasons"`
	Notes   []string      `json:"notes"`
	Dir     string        `json:"dir"`
	Spent   time.Duration `json:"spent"`
	Runs    Tally         `json:"runs"`
	// Tries counts the cheap runs of a guided campaign, which are not among Runs.
	Tries int `json:"tries,omitempty"`
	// Findings are in the order in which they first showed.
	Findings []*Group `json:"findings"`
	Cells    []*Row   `json:"cells"`

	// folders are those of the shards, once they are merged.
	folders []string
}

// Tally counts runs by verdict.
type Tally struct {
	Pass         int `json:"pass"`
	Violation    int `json:"violation"`
	Inconclusive int `json:"inconclusive"`
	Error        int `json:"error"`
}

func (t *Tally) add(v checkers.Verdict) {
	switch v {
	case checkers.Pass:
		t.Pass++
	case checkers.Violation:
		t.Violation++
	case checkers.Error:
		t.Error++
	default:
		t.Inconclusive++
	}
}

func (t Tally) conclusive() int { return t.Pass + t.Violation }

// Total counts all the runs.
func (t Tally) Total() int { return t.conclusive() + t.Inconclusive + t.Error }

// Group is the runs that share a fingerprint and its standing.
type Group struct {
	Signature   string   `json:"signature"`
	Fingerprint string   `json:"fingerprint,omitempty"`
	Standing    Standing `json:"standing"`
	// Reason is why the signature is known, or that its entry has expired.
	Reason string `json:"reason,omitempty"`
	// Summary describes the finding in the first run that showed it, and After is how long the
	// campaign had run by then.
	Summary string        `json:"summary"`
	After   time.Duration `json:"after"`
	// Dirs are the run folders, without the replays that Replayed counts.
	Dirs     []string    `json:"dirs"`
	Replayed replay.Rate `json:"replayed"`

	// A guided campaign makes a group of each bug. Symptoms are the bug's other fingerprints, Needs
	// says what each way to it takes, and Plan is the path of the shortest scenario that showed it.
	Symptoms []string `json:"symptoms,omitempty"`
	Needs    []string `json:"needs,omitempty"`
	Plan     string   `json:"plan,omitempty"`
	bug      *corpus.Entry
}

// ID is the group's fingerprint, or its signature if it was stored without one.
func (g *Group) ID() string { return cmp.Or(g.Fingerprint, g.Signature) }

// Row is the outcome of one cell.
type Row struct {
	Name    string           `json:"name"`
	Verdict checkers.Verdict `json:"verdict"`
	// Reasons say why the verdict is not a pass, the gravest first.
	Reasons []string `json:"reasons,omitempty"`
	Runs    Tally    `json:"runs"`
	// Expected is how often a scenario showed the finding that it expects.
	Expected *replay.Rate `json:"expected,omitempty"`
}

func (s *Session) standing(f sighting, version string) (Standing, string) {
	switch {
	case f.Expected:
		return Expected, ""
	case f.Controlled:
		return Fresh, "a control showed it, and no entry among the known signatures excuses that"
	}
	var expired string
	for _, k := range s.Known {
		switch {
		case !k.covers(f, version):
		case !k.Expires.passed(time.Now()):
			return Listed, strings.Join(strings.Fields(k.Reason), " ")
		default:
			expired = fmt.Sprintf("its entry among the known signatures expired on %s", k.Expires)
		}
	}
	return Fresh, expired
}

func (s *Session) summarize(interrupted bool) *Summary {
	sum := &Summary{
		Format: Format, Name: s.campaign.Name, Seed: *s.Seed, Shard: s.Shard, Dir: s.Dir, Spent: time.Since(s.began),
		Reasons: []string{}, Notes: []string{}, Findings: s.groups(), Cells: []*Row{},
	}
	for _, r := range s.ordinary() {
		sum.Runs.add(r.Verdict)
	}
	sum.Tries = s.Finished() - sum.Runs.Total()
	var verdicts []checkers.Verdict
	for i, cell := range s.campaign.cells {
		if s.campaign.next(s.Shard, i, 0) > 0 {
			row := s.row(cell, s.doubts(i))
			sum.Cells, verdicts = append(sum.Cells, row), append(verdicts, row.Verdict)
		}
	}
	if len(sum.Cells) == 0 {
		sum.Reasons = append(sum.Reasons, "this shard has no run: there are more shards than runs")
	}
	if interrupted {
		sum.Reasons = append(sum.Reasons, "the campaign was interrupted: the same command with the same --out resumes it")
		verdicts = append(verdicts, checkers.Inconclusive)
	}
	if left := s.casesLeft(); left > 0 {
		sum.Notes = append(sum.Notes, fmt.Sprintf("runs not made: %d", left))
	}
	for _, g := range s.guides {
		if g != nil && len(g.corpus.Unread) > 0 {
			sum.Notes = append(sum.Notes, fmt.Sprintf("files of the corpus that were passed over: %d, such as %v", len(g.corpus.Unread), g.corpus.Unread[0]))
		}
		if g != nil && g.Unfit > 0 {
			sum.Notes = append(sum.Notes, fmt.Sprintf("bugs of the corpus that were not run, for lack of their faults, workloads, settings or size: %d", g.Unfit))
		}
	}
	if len(s.overdue) > 0 {
		sum.Notes = append(sum.Notes, "stopped after more than the usual time, and worth a replay: "+strings.Join(s.overdue, ", "))
	}
	if s.resumed > 0 && s.resumed == s.Finished() && !interrupted {
		sum.Notes = append(sum.Notes, "no run was made this time: the folder held the finished campaign")
	}
	sum.Verdict = checkers.Worst(verdicts...)
	return sum
}

// casesLeft counts the cases that have not run, in the cells with a fixed number of seeds.
func (s *Session) casesLeft() (left int) {
	q := newSchedule(s)
	for i, cell := range s.campaign.cells {
		for ; cell.entry.Seeds != nil && q.cells[i].round > 0; q.advance(i) {
			left++
		}
	}
	return left
}

func (s *Session) groups() []*Group {
	groups := []*Group{}
	for _, r := range s.ordinary() {
		for _, f := range r.Findings {
			var g *Group
			groups, g = s.groupOf(groups, r, f)
			if dir := filepath.Join(s.Dir, r.Run); (r.Replay != f.id() || len(g.Dirs) == 0) && (g.bug == nil || !slices.Contains(g.Dirs, dir)) {
				g.Dirs = append(g.Dirs, dir)
			}
		}
		for _, g := range groups {
			if r.Replay == g.ID() && g.Standing != Expected && replay.Conclusive(r.Verdict) {
				g.Replayed.Runs++
				if r.shows(g.ID()) {
					g.Replayed.Shown++
				}
			}
		}
	}
	return groups
}

func (s *Session) row(cell *cell, doubts []string) *Row {
	row := &Row{Name: cell.name, Verdict: checkers.Pass}
	var fresh, failures []string
	var expected replay.Rate
	var made int
	for _, r := range s.journal.records {
		if r.Cell != cell.name {
			continue
		}
		if r.Failed {
			failures = append(failures, strings.TrimPrefix(r.Run+": "+r.Reason, ": "))
		}
		made++
		if r.Try != nil {
			continue
		}
		row.Runs.add(r.Verdict)
		for _, f := range r.Findings {
			if standing, _ := s.standing(f, r.Version); standing == Fresh && !slices.Contains(fresh, f.id()) {
				fresh = append(fresh, f.id())
			}
		}
		// Replays are of runs that were chosen for failing, and would bias the rate.
		if replay.Conclusive(r.Verdict) && r.Replay == "" {
			expected.Runs++
			if slices.ContainsFunc(r.Findings, func(f sighting) bool { return f.Expected }) {
				expected.Shown++
			}
		}
	}
	fail := func(when bool, v checkers.Verdict, format string, args ...any) {
		if when {
			row.Verdict, row.Reasons = checkers.Worst(row.Verdict, v), append(row.Reasons, fmt.Sprintf(format, args...))
		}
	}
	total, conclusive := row.Runs.Total(), row.Runs.conclusive()
	fail(len(fresh) > 0, checkers.Violation, "new: %s", strings.Join(fresh, ", "))
	fail(len(failures) > 0, checkers.Error, "the harness failed in %d of %d runs, first in %s", len(failures), made, orElse(failures, "")[0])
	fail(total == 0, checkers.Inconclusive, "no run ended within the budget")
	fail(2*conclusive < total, checkers.Inconclusive, "only %d of %d runs came to a conclusion", conclusive, total)
	for _, doubt := range doubts {
		fail(true, checkers.Inconclusive, "%s", doubt)
	}
	if len(cell.base.Expect) > 0 {
		row.Expected = &expected
		fail(expected.Shown == 0 && expected.Runs >= minMisses, checkers.Inconclusive, "none of %d runs broke %s, as the scenario should", expected.Runs, join(cell.base.Expect))
	}
	return row
}
