package rewind

import (
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property says that each recovery went back exactly as far as its procedure admits.
const Property = "recovery"

const kindNotRestored = "not-restored"

// Check judges the marks of each recovery. It reports nothing for a run that had none.
func (e *Epochs) Check(context.Context, *history.History) (report checkers.Report) {
	if len(e.recoveries) == 0 {
		return report
	}
	p := checkers.Property{Name: Property, Status: checkers.Held}
	for i, r := range e.recoveries {
		step := text.Quote(r.step.Step.Text)
		switch {
		case !r.completed():
			p.Status, p.Detail = checkers.Undecided, step+" was never completed"
		case !r.hasPromise():
			p.Status, p.Detail = checkers.Undecided, "nothing was known to have survived before "+step
		default:
			report.Findings = slices.Concat(report.Findings, r.findings(), e.leftOver(i))
			if r.rewind.Step.Rewind.Undone > 0 && len(r.resumed.Step.Resumed.Marks) < 2 {
				p.Status, p.Detail = checkers.Undecided, "no mark could be written after the backup, so nothing shows that "+step+" took effect"
			}
		}
	}
	switch {
	case len(report.Findings) > 0:
		p.Status, p.Detail = checkers.Broken, report.Findings[0].Summary
	case len(e.recoveries) == 1 && p.Status == checkers.Held:
		p.Detail = "the recovery kept the last write that it had to"
	case p.Status == checkers.Held:
		p.Detail = fmt.Sprintf("each of %d recoveries kept the last write that it had to", len(e.recoveries))
	}
	report.Properties = []checkers.Property{p}
	for _, cost := range e.Recoveries() {
		report.Notes = append(report.Notes, cost.String())
	}
	return report
}

// hasPromise reports whether the first mark that was looked for had to be there.
func (r recovery) hasPromise() bool {
	marks := r.resumed.Step.Resumed.Marks
	return len(marks) > 0 && marks[0].Sent <= r.rewind.Step.Rewind.Kept
}

func (r recovery) findings() (found []checkers.Finding) {
	rewind, source := r.rewind.Step.Rewind, "the survivors had applied"
	if rewind.Undone > 0 {
		source = "came before the backup"
	}
	for i, m := range r.resumed.Step.Resumed.Marks {
		f := checkers.Finding{
			Property: Property, Nodes: r.step.Step.Nodes, From: r.step.Time, To: r.resumed.Time,
			Evidence: []int{r.step.Index, r.rewind.Index, r.resumed.Index},
		}
		what := fmt.Sprintf("after %s, the key %s, written at %s,", text.Quote(r.step.Step.Text), m.Key, text.Clock(m.Acked))
		switch {
		case i == 0 && !m.Found:
			f.Kind, f.Summary = "kept-write-lost", fmt.Sprintf("%s is gone, although it is a write that %s", what, source)
		case i > 0 && rewind.Undone > 0 && m.Sent >= rewind.Undone && m.Found:
			f.Kind, f.Summary = kindNotRestored, what+" is still there, although the backup is older"
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}

// leftOver finds a client's write from after the backup that a restore has not taken back.
func (e *Epochs) leftOver(i int) []checkers.Finding {
	r := e.recoveries[i]
	undone := r.rewind.Step.Rewind.Undone
	if undone == 0 {
		return nil
	}
	survived := e.survivorsOf(i)
	for _, q := range e.requests {
		if q.changed() && q.from > undone && r.metOldStore(q) && survived[q] {
			return []checkers.Finding{{
				Property: Property, Kind: kindNotRestored, Nodes: []string{q.Node}, From: q.from, To: r.resumed.Time,
				Evidence: []int{q.call, q.end, r.step.Index, r.resumed.Index},
				Summary: fmt.Sprintf("after %s, clients still found what p%d had written at %s, although the backup is older",
					text.Quote(r.step.Step.Text), q.Process, text.Clock(q.to)),
			}}
		}
	}
	return nil
}
