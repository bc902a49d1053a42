// Package page draws a run, or an index of runs, as one self-contained HTML file.
//
// Everything that takes judgement is worked out here, in Go. What reads without
// JavaScript is rendered by the templates in assets; what follows the time
// cursor is embedded as data, which the scripts there only display.
//
// The assets are embedded as they are, with no build step. To get pages to look at
// without a cluster:
//
//	go test ./results -run Story -pages /tmp/pages
package page

import (
	"cmp"
	"io"
	"io/fs"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/focus"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

// The bytes that each part of a page may take. With the parts that are bounded
// by count, they keep it under 10 MB.
const (
	logBudget    = 3 << 20
	opBudget     = 1500 << 10
	beliefBudget = 1 << 20
	answerBudget = 750 << 10
	barBudget    = 500 << 10
	rowBudget    = 250 << 10 // for each table that grows with the run
)

// Run is what a page shows.
type Run struct {
	Name string
	// Headline is the sentence that goes with the verdict.
	Headline string
	checkers.Judgement
	History  *history.History
	Commands []Command
	// Scenario is the plan as YAML, if there is one.
	Scenario string
	// Logs holds NODE/PROCESS.log. It may be nil.
	Logs  fs.FS
	Saved Saved
}

// Saved is the evidence that lies beside the page, in evidence/NODE.
type Saved struct {
	Nodes   []SavedFiles
	Warning string
}

// SavedFiles are those of one node.
type SavedFiles struct {
	Node  string
	Names []string
}

// Command is something that the reader can copy into a shell.
type Command struct {
	Purpose, Line string
}

// report is what the template sees.
type report struct {
	Run
	findings
	Header   history.Header
	Duration time.Duration
	// Untimed means that the history tells only the order of its events.
	Untimed    bool
	Nodes      int
	Doubts     []string
	Story      story
	Load       load
	Faults     []steps.Count
	Recoveries []recovery
	Plan       []planRow
	Identities []identityRow
	LastWords  []lastWords
	Figures    []figure
	Omitted    []string
	Data       data
}

// data is what the scripts see.
type data struct {
	End seconds `json:"end"`
	// Deadline is 0 if the run was never healed.
	Deadline seconds     `json:"deadline"`
	Healed   seconds     `json:"healed"`
	Opening  selection   `json:"opening"`
	Phases   []bar       `json:"phases"`
	Lanes    []laneGroup `json:"lanes"`
	Faults   []faultSpan `json:"faults"`
	Layers   []layer     `json:"layers"`
	Answers  []label     `json:"answers"`
	Ops      opsData     `json:"ops"`
	Logs     logsData    `json:"logs"`
}

// drawing is the state that the parts of one page share.
type drawing struct {
	Run
	end      time.Duration
	steps    []*steps.Step
	phases   map[history.Phase]time.Duration
	lives    []life
	ops      []op
	evidence map[int]bool
	focus    focus.Focus
	figures  []figure
	omitted  []string
}

// Write draws a run.
func Write(w io.Writer, run Run) error {
	d := newDrawing(run)
	r := report{Run: run, Header: run.History.Header, Duration: d.end, Untimed: d.untimed(), Faults: steps.CountFaults(d.steps)}
	r.Nodes = len(d.startedBy(cmp.Or(d.phases[history.PhaseFaults], d.end)))
	r.Data = data{End: seconds(max(d.end, time.Millisecond)), Phases: d.phaseBars(), Lanes: d.lanes(), Ops: d.opsData(), Logs: d.logs()}
	if deadline, ok := d.deadline(); ok {
		r.Data.Healed, r.Data.Deadline = seconds(d.phases[history.PhaseSettle]), seconds(deadline)
	}
	r.Data.Layers, r.Data.Answers = d.beliefs()
	r.findings = d.findings(r.Data.Layers)
	r.Data.Opening = d.opening(r.Leading, r.Data.Layers)
	r.Story, r.LastWords, r.Data.Faults = d.story(), d.leadingLastWords(r.Leading), d.faultSpans()
	r.Doubts = d.doubts()
	r.Load, r.Recoveries = d.load(), d.recoveries()
	r.Plan, r.Identities = d.plan(), d.identities()
	r.Figures, r.Omitted = d.figures, d.omitted
	return render(w, "report.html", r)
}

func newDrawing(run Run) *drawing {
	h := run.History
	d := &drawing{Run: run, steps: steps.Fold(h), phases: map[history.Phase]time.Duration{}, evidence: map[int]bool{}}
	var evidence, others []time.Duration
	for _, e := range h.Events {
		d.end = max(d.end, e.Time)
		if e.Phase != "" {
			d.phases[e.Phase] = e.Time
		}
		if e.Exit != nil && e.Exit.Permit == "" || e.End != nil && e.End.Error != "" {
			evidence = append(evidence, e.Time)
		}
	}
	for _, f := range run.Findings[:min(len(run.Findings), maxFindings)] {
		evidence = append(evidence, f.From, f.To)
		for _, e := range d.evidenceOf(f) {
			d.evidence[e.Index], evidence = true, append(evidence, e.Time)
		}
	}
	for _, s := range d.steps {
		others = append(others, s.From, s.Until)
	}
	d.focus = focus.New(evidence, append(others, d.end))
	d.lives, d.ops = lives(h, d.end), pairOps(h, d.end)
	return d
}

// untimed reports whether the operations come from a file that gives no times.
func (d *drawing) untimed() bool { return d.end == 0 && len(d.ops) > 0 }

// evidenceOf passes over indexes that the history lacks: the result may have
// been made from another.
func (d *drawing) evidenceOf(f checkers.Finding) []history.Event {
	var events []history.Event
	for _, i := range f.Evidence {
		if i >= 0 && i < len(d.History.Events) {
			events = append(events, d.History.Events[i])
		}
	}
	return events
}

// deadline is when the eventual properties must hold.
func (d *drawing) deadline() (at time.Duration, healed bool) {
	at, healed = d.phases[history.PhaseSettle]
	return at + d.History.Header.Rules.Deadline, healed
}

// omit tells the reader, if anything was left out.
func (d *drawing) omit(kept, total int, what, where string) {
	if kept < total {
		d.omitted = append(d.omitted, "Shows "+text.Count(kept)+" of "+text.Count(total)+" "+what+"; the rest are in "+where+".")
	}
}

// thin keeps the rows that fit the budget, by their nearness to the evidence.
func thin[T any](d *drawing, rows []T, budget int, what string, weigh func(T) (at time.Duration, size int)) []T {
	sieve := focus.NewSieve[T](budget)
	for i, row := range rows {
		at, size := weigh(row)
		sieve.Add(row, d.focus.Rank(at, i), size)
	}
	kept := sieve.Kept()
	d.omit(len(kept), len(rows), what, "the history")
	return kept
}
