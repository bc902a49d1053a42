package harness

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/availability"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/checkers/replicas"
	"github.com/sunder-harness/sunder/checkers/revisions"
	"github.com/sunder-harness/sunder/harness/internal/mustsucceed"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
	"github.com/sunder-harness/sunder/internal/checkers/rewind"
	"github.com/sunder-harness/sunder/nemesis"
)

// Judge checks a run's history with the checkers of its workloads, and those of
// membership, replicas, availability and recovery. Of the options it needs only
// Systems, Workloads, Checkers and Budget.
func Judge(ctx context.Context, h *history.History, o Options) checkers.Judgement {
	if err := integrity.Check(h); err != nil {
		j := checkers.Combine(h.Header.System)
		j.Reasons = []string{"the history is damaged, and was not judged: " + err.Error()}
		if end := h.End(); end != nil && end.Error != "" {
			j.Fail(end.Error)
		}
		return j
	}
	epochs := rewind.EpochsOf(h)
	all := []checkers.Checker{membership.Checker(), replicas.Checker(), availability.Checker(), epochs.Each(revisions.Scripted(nemesis.Scripted))}
	all = append(all, checkers.Func(mustsucceed.Check), checkers.Func(epochs.Check))
	for _, name := range h.Header.Workloads {
		all = append(all, epochs.Each(o.checkerOf(name)))
	}
	all = append(all, recovery.Checker())
	for _, own := range o.Checkers {
		all = append(all, own)
	}
	j := checkers.Judge(ctx, h, all...)
	j.Properties, j.Recoveries = merge(j.Properties), epochs.Recoveries()
	markSymptoms(j.Findings)
	if len(h.Header.Workloads) == 0 && !slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Op != nil }) {
		j.Notes = append(j.Notes, "no data was checked, since the run had no workload")
	}
	j.Notes = slices.Concat(j.Notes, portClashNotes(h), h.Header.Limits)
	explainEnding(&j, h)
	if err := integrity.Complete(h); err != nil {
		j.Verdict = checkers.Worst(j.Verdict, checkers.Inconclusive)
		j.Reasons = append([]string{"the history is damaged: " + err.Error()}, j.Reasons...)
	}
	return j
}

// markSymptoms notes that clients fail because their nodes do not serve, if that is so.
func markSymptoms(findings []checkers.Finding) {
	i := slices.IndexFunc(findings, func(f checkers.Finding) bool { return f.Property == recovery.Property })
	if i < 0 {
		return
	}
	for _, cause := range findings {
		sameNode := slices.ContainsFunc(cause.Nodes, func(node string) bool { return slices.Contains(findings[i].Nodes, node) })
		notServing := cause.Property == "every-node-serves" || cause.Kind == "after-join-stopped-serving"
		if notServing && (sameNode || cause.Kind == "not-running") {
			findings[i].FollowsFrom = cmp.Or(cause.FollowsFrom, cause.Property)
		}
	}
}

// explainEnding gives one reason in place of many undecided properties, where one explains them all.
func explainEnding(j *checkers.Judgement, h *history.History) {
	if end := h.End(); end != nil && end.FailedFast && len(j.Findings) > 0 {
		j.Reasons = j.Reasons[:1]
		return
	}
	trouble := neverFormed(h)
	if trouble == "" || j.HarnessFailed || j.Verdict == checkers.Pass {
		return
	}
	const (
		fact   = "the cluster never formed, though no fault was applied: "
		causes = "Likely causes are a wrong address, port or flag in the servers' configuration; a request for a view " +
			"or a health check that does not fit the server; and a deadline too short for this machine. The servers' logs are in nodes/."
	)
	j.Reasons = nil
	if len(j.Findings) == 0 {
		j.Reasons = []string{fact + trouble + "\n" + causes}
		return
	}
	j.Findings[0].Summary = fact + j.Findings[0].Summary
	j.Notes = append([]string{causes}, j.Notes...)
}

// neverFormed says what was wrong with a cluster that was not once in order,
// although nothing was done to it. For any other cluster it returns "".
func neverFormed(h *history.History) string {
	m, booted := membership.NewMonitor(h.Header.Rules), false
	for _, e := range h.Events {
		switch {
		case e.Op != nil:
			continue
		case e.Phase == history.PhaseFinal:
			return m.Trouble()
		case e.Step != nil && e.Step.Fault && e.Step.Outcome == history.Begin:
			return ""
		}
		m.Observe(e)
		booted = booted || e.Phase == history.PhaseFaults
		if booted && m.Trouble() == "" {
			break
		}
	}
	return ""
}

// merge lists once a property that several workloads bear on. The worst status stands.
func merge(properties []checkers.Property) []checkers.Property {
	merged := properties[:0]
	for _, p := range properties {
		switch i := slices.IndexFunc(merged, func(m checkers.Property) bool { return m.Name == p.Name }); {
		case i < 0:
			merged = append(merged, p)
		case merged[i].Status == p.Status:
			merged[i].Detail += "; " + p.Detail
		case merged[i].Status == checkers.Held || p.Status == checkers.Broken:
			merged[i] = p
		}
	}
	return merged
}

func (o Options) checkerOf(workload string) checkers.Checker {
	for _, w := range o.AllWorkloads() {
		if w.Name == workload {
			return w.Checker(o.Budget)
		}
	}
	return checkers.Func(func(context.Context, *history.History) checkers.Report {
		return checkers.Report{Properties: []checkers.Property{
			{Name: workload, Status: checkers.Undecided, Detail: "this program has no checker for the workload"},
		}}
	})
}

// properties lists every property that a run can break.
func (o Options) properties() []string {
	names := append(membership.Properties(), replicas.Property, availability.Property, recovery.Property, mustsucceed.Property, rewind.Property)
	for _, w := range o.AllWorkloads() {
		for _, name := range w.Properties {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, own := range o.Checkers {
		names = append(names, own.Properties...)
	}
	return names
}
