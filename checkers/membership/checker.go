package membership

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// Checker judges every membership property that applies to a history.
func Checker() checkers.Checker { return checkers.Func(check) }

// audit is what only a verdict needs, beside the Monitor's state.
type audit struct {
	history *history.History
	monitor *Monitor
	stalls  stalls
	window  window
	// views counts those that hold an answer.
	views int
	// cut means that the context ended before the history did.
	cut bool
}

func check(ctx context.Context, h *history.History) checkers.Report {
	a := &audit{history: h, monitor: NewMonitor(h.Header.Rules)}
	watchers := make([]watcher, len(properties))
	for i, p := range properties {
		if p.watch != nil {
			watchers[i] = p.watch()
		}
	}
	for _, e := range h.Events {
		if e.Op != nil {
			continue
		}
		if a.cut = ctx.Err() != nil; a.cut {
			break
		}
		a.observe(e)
		for _, w := range watchers {
			if w != nil {
				w.observe(a.monitor, e)
			}
		}
	}
	var (
		report   checkers.Report
		findings []finding
	)
	for i, p := range properties {
		o := a.judge(p, watchers[i])
		report.Notes = append(report.Notes, o.notes...)
		if o.status == "" {
			continue
		}
		report.Properties = append(report.Properties, checkers.Property{Name: p.name, Status: o.status, Detail: o.detail})
		if o.status == checkers.Broken {
			o.finding.Property = p.name
			findings = append(findings, o.finding)
		}
	}
	report.Findings = arrange(findings)
	return report
}

func (a *audit) observe(e history.Event) {
	switch {
	case e.View != nil && e.View.Error == "":
		a.views++
	case e.Stall != nil && e.Stall.Length >= a.monitor.rules.Patience:
		a.stalls = a.stalls.with(span{e.Time - e.Stall.Length, e.Time})
	case e.Phase == history.PhaseFinal && a.monitor.settling:
		a.window.close(a.monitor, e.Time)
	}
	if s := a.monitor.fold(e); s != nil {
		a.window.record(a.monitor, s)
	}
}

func (a *audit) judge(p property, w watcher) outcome {
	if p.applies != nil && !p.applies(a.monitor) {
		return outcome{}
	}
	var o outcome
	if w != nil {
		o = w.outcome(a)
	}
	if p.problems != nil && o.status != checkers.Broken {
		if late := a.missedDeadline(p); late.status != "" {
			o = late
		} else if !p.safety {
			o = a.keptHolding(p)
		}
	}
	if a.cut && o.status != checkers.Broken {
		return undecided("the check ran out of time")
	}
	return o
}

// arrange puts the leading finding first, and marks the symptoms of each cause.
func arrange(findings []finding) []checkers.Finding {
	// Two leaders in a term outrank missed deadlines, wherever their property is listed.
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(b.rank(), a.rank()) })

	var (
		causes []finding
		out    []checkers.Finding
	)
	for _, f := range findings {
		if i := slices.IndexFunc(causes, func(c finding) bool { return c.explains(f) }); i >= 0 {
			f.FollowsFrom = causes[i].Property
		} else {
			causes = append(causes, f)
		}
		f.Evidence = slices.Compact(slices.Sorted(slices.Values(f.Evidence)))
		out = append(out, f.Finding)
	}
	return out
}

// rank puts the findings of safety properties, however they were found, first.
func (f finding) rank() int {
	safety := slices.ContainsFunc(properties, func(p property) bool { return p.name == f.Property && p.safety })
	return score(safety || f.sudden)
}

func (f finding) explains(symptom finding) bool {
	if !symptom.sudden {
		return !f.passed
	}
	shared := slices.ContainsFunc(symptom.Nodes, func(n string) bool { return slices.Contains(f.Nodes, n) })
	return !f.passed && f.From <= symptom.From || shared && f.sudden
}

// Properties lists the names of the properties that Checker judges.
func Properties() []string {
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.name
	}
	return names
}
