package membership

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/stall"
)

// Checker judges every membership property that applies to a history.
func Checker() checkers.Checker { return checkers.Func(check) }

// audit is the state of one check of a history. It adds to the Monitor what a verdict needs
// and a live run does not.
type audit struct {
	history *history.History
	monitor *Monitor
	stalls  stall.Times
	// healed and joined are the periods of settling after the heal and after the final join.
	healed, joined settlingPeriod
	// settling is the one of them that is open, if any is.
	settling *settlingPeriod
	// views counts the views that are not errors.
	views int
	// timedOut means that the context ended before the whole history was read.
	timedOut bool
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
		a.timedOut = ctx.Err() != nil
		if a.timedOut {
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
		for _, f := range o.findings {
			f.Property = p.name
			findings = append(findings, f)
		}
	}
	report.Findings = arrange(findings)
	return report
}

func (a *audit) observe(e history.Event) {
	m := a.monitor
	switch {
	case e.View != nil && e.View.Error == "":
		a.views++
	case e.Stall != nil && e.Stall.Length >= m.rules.Patience:
		a.stalls = a.stalls.With(e.Time, e.Stall.Length)
	case e.Phase != "":
		a.enter(e)
	}
	if s := m.fold(e); s != nil {
		a.settling.record(m, s)
	}
}

// enter closes the settling period that a phase ends, and opens the one that it begins.
func (a *audit) enter(e history.Event) {
	if a.settling != nil && (e.Phase == history.PhaseFinal || e.Phase == history.PhaseReread) {
		a.settling.close(a.monitor, e.Time)
	}
	opened := settlingPeriod{start: e.Time, hold: holdFor(a.monitor.rules, e.Phase)}
	switch e.Phase {
	case history.PhaseSettle:
		a.healed, a.settling = opened, &a.healed
		a.healed.after = "after the heal"
	case history.PhaseJoined:
		a.joined, a.settling = opened, &a.joined
		a.joined.after = "after the join"
	default:
		a.settling = nil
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
		switch late := a.eventually(&a.healed, p); {
		case late.status == checkers.Held && o.status == checkers.Held:
			o.detail = late.detail + "; " + o.detail
		case late.status != "":
			o = late
		}
	}
	if a.timedOut && o.status != checkers.Broken {
		return undecided("the check ran out of time")
	}
	return o
}

// arrange puts the leading finding first, and marks the symptoms of each cause.
func arrange(findings []finding) []checkers.Finding {
	// A safety finding, such as two leaders in one term, goes before missed deadlines,
	// whatever the order of their properties.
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
		// Only the leading finding is shown with its table, which names the layer.
		if len(out) > 0 && f.layer != "" && !strings.Contains(f.Summary, " in "+f.layer) {
			f.Summary += " (in " + f.layer + ")"
		}
		f.Evidence = slices.Compact(slices.Sorted(slices.Values(f.Evidence)))
		out = append(out, f.Finding)
	}
	return out
}

// rank is highest for sudden findings and those of safety properties, and lowest for incidental ones.
func (f finding) rank() int {
	if f.incidental {
		return -1
	}
	safety := slices.ContainsFunc(properties, func(p property) bool { return p.name == f.Property && p.safety })
	return score(safety || f.sudden)
}

func (f finding) explains(symptom finding) bool {
	switch {
	case f.Property == symptom.Property:
		return false // its findings are of different bugs
	case !symptom.sudden:
		return !f.overBeforeHeal
	}
	shared := slices.ContainsFunc(symptom.Nodes, func(n string) bool { return slices.Contains(f.Nodes, n) })
	return !f.overBeforeHeal && f.From <= symptom.From || shared && f.sudden
}

// Properties lists the names of the properties that Checker judges.
func Properties() []string {
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.name
	}
	return names
}
