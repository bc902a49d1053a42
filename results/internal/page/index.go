package page

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/runlog"
	"github.com/sunder-harness/sunder/internal/text"
)

const (
	trendDays = 30
	// maxListed bounds the table of runs, and maxLinked the runs under a signature.
	maxListed = 2000
	maxLinked = 50
)

// Entry is one run in an index. One without a result has no Verdict.
type Entry struct {
	// Run names the folder, and Name the scenario or the system.
	Run, Name string
	// Link is a relative URL.
	Link     string
	System   string
	Servers  []history.Server
	Started  time.Time
	Duration time.Duration
	Verdict  checkers.Verdict
	Headline string
	Findings []checkers.Finding
}

type index struct {
	Verdict    checkers.Verdict
	Tally      string
	Searches   []Search
	Signatures []*signature
	Runs       []Entry
	Unlisted   int
}

// signature is one bug, and the runs that showed it.
type signature struct {
	Name string
	// Latest is the finding in the most recent run.
	Latest      checkers.Finding
	First, Last Entry
	Runs        []Entry
	// Count is out of Of, the system's runs that could have shown the bug: those
	// with a pass or a violation.
	Count, Of int
	Versions  []string
	Days      []day
}

// day is a bar of a trend: how many of the day's runs were hit.
type day struct {
	Date    string
	Hit, Of int
}

// Share is for the template.
func (d day) Share() float64 { return float64(d.Hit) / float64(max(1, d.Of)) }

// Percent is for the template.
func (s *signature) Percent() int { return (100*s.Count + s.Of/2) / max(1, s.Of) }

// WriteIndex draws many runs, and the guided searches that made them.
func WriteIndex(w io.Writer, entries []Entry, searches []Search) error {
	runs := slices.Clone(entries)
	slices.SortStableFunc(runs, func(a, b Entry) int { return b.Started.Compare(a.Started) })
	var verdicts []checkers.Verdict
	for _, r := range runs {
		verdicts = append(verdicts, r.Verdict)
	}
	x := index{Verdict: checkers.Worst(verdicts...), Tally: Tally(verdicts), Searches: searches, Signatures: signatures(runs)}
	slices.SortStableFunc(runs, func(a, b Entry) int { return Urgency(b.Verdict) - Urgency(a.Verdict) })
	x.Runs, x.Unlisted = runs[:min(len(runs), maxListed)], max(0, len(runs)-maxListed)
	return render(w, "index.html", x)
}

// signatures takes runs newest first. A finding that follows from another is
// the same bug, and gets no group of its own.
func signatures(runs []Entry) []*signature {
	var all []*signature
	byName := map[string]*signature{}
	for _, r := range runs {
		for _, f := range r.Findings {
			if f.FollowsFrom == "" && byName[f.ID()] == nil {
				s := &signature{Name: f.ID(), Latest: f, Last: r}
				all, byName[f.ID()] = append(all, s), s
			}
		}
	}
	for _, s := range all {
		s.count(runs)
	}
	slices.SortStableFunc(all, func(a, b *signature) int { return cmp.Or(b.Count-a.Count, a.Of-b.Of) })
	return all
}

func (s *signature) count(runs []Entry) {
	s.Days = trend(runs)
	for _, r := range runs {
		hit := slices.ContainsFunc(r.Findings, func(f checkers.Finding) bool { return f.ID() == s.Name && f.FollowsFrom == "" })
		if !hit && (r.System != s.Last.System || r.Verdict != checkers.Pass && r.Verdict != checkers.Violation) {
			continue
		}
		today, date := &day{}, r.Started.UTC().Format(time.DateOnly)
		if i := slices.IndexFunc(s.Days, func(d day) bool { return d.Date == date }); i >= 0 {
			today = &s.Days[i]
		}
		s.Of, today.Of = s.Of+1, today.Of+1
		if !hit {
			continue
		}
		s.Count, today.Hit, s.First = s.Count+1, today.Hit+1, r
		if len(s.Runs) < maxLinked {
			s.Runs = append(s.Runs, r)
		}
		for _, server := range r.Servers {
			if server.Version != runlog.UnknownVersion && !slices.Contains(s.Versions, server.Version) {
				s.Versions = append(s.Versions, server.Version)
			}
		}
	}
}

// trend returns the days up to the newest run's, from the oldest's if that is
// recent enough.
func trend(runs []Entry) []day {
	var days []day
	oldest := runs[0].Started
	for _, r := range runs {
		if !r.Started.IsZero() {
			oldest = r.Started
		}
	}
	const oneDay = 24 * time.Hour
	for t := runs[0].Started.UTC(); len(days) < trendDays && !t.Before(oldest.Truncate(oneDay)); t = t.Add(-oneDay) {
		days = append(days, day{Date: t.Format(time.DateOnly)})
	}
	slices.Reverse(days)
	return days
}

// byUrgency is the order in which a reader wants to see verdicts, last first.
var byUrgency = []checkers.Verdict{checkers.Pass, checkers.Inconclusive, checkers.Error, checkers.Violation}

// Urgency ranks a verdict, from 0 for a pass.
func Urgency(v checkers.Verdict) int { return slices.Index(byUrgency, checkers.Worst(v)) }

// Tally counts verdicts in a sentence: "3 runs: 1 with a violation, 2 passed."
func Tally(verdicts []checkers.Verdict) string {
	if len(verdicts) == 0 {
		return "No runs yet."
	}
	counts := make([]int, len(byUrgency))
	for _, v := range verdicts {
		counts[Urgency(v)]++
	}
	var parts []string
	for i, n := range slices.Backward(counts) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", text.Count(n), []string{"passed", "inconclusive", "with an error", "with a violation"}[i]))
		}
	}
	return text.Plural(len(verdicts), "run") + ": " + strings.Join(parts, ", ") + "."
}
