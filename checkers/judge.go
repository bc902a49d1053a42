package checkers

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/fingerprint"
)

// Judgement is the verdict on a history, with everything that led to it.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	// Reasons say why a run is an error or inconclusive.
	Reasons    []string   `json:"reasons,omitempty"`
	Findings   []Finding  `json:"findings"`
	Properties []Property `json:"properties"`
	Notes      []string   `json:"notes,omitempty"`
	// Recoveries has an entry for each forced cluster and each restore that was completed.
	Recoveries []Recovery `json:"recoveries,omitempty"`
	// HarnessFailed tells of an error even where a violation outranks it.
	HarnessFailed bool `json:"harness_failed,omitempty"`
}

// Fail records a failure of the harness, as the first of the reasons.
func (j *Judgement) Fail(reason string) {
	j.Verdict, j.HarnessFailed, j.Reasons = Worst(j.Verdict, Error), true, append([]string{reason}, j.Reasons...)
}

// Judge runs the checkers over the history of a run.
func Judge(ctx context.Context, h *history.History, all ...Checker) Judgement {
	reports := make([]Report, len(all))
	for i, c := range all {
		reports[i] = c.Check(ctx, h)
	}
	j := Combine(h.Header.System, reports...)
	for i := range j.Findings {
		j.Findings[i].OperatorError = operatorError(h, j.Findings[i])
	}
	if doubts := unfinished(h); len(doubts) > 0 {
		j.Verdict, j.Reasons = Worst(j.Verdict, Inconclusive), append(doubts, j.Reasons...)
	}
	if end := h.End(); end != nil && end.Error != "" {
		j.Fail(end.Error)
	}
	return j
}

// Combine gives the verdict that the reports alone imply.
func Combine(system string, reports ...Report) Judgement {
	j := Judgement{Verdict: Pass, Findings: []Finding{}, Properties: []Property{}}
	for _, r := range reports {
		j.Properties = append(j.Properties, r.Properties...)
		j.Notes = append(j.Notes, r.Notes...)
		for _, f := range r.explained() {
			f.Signature = system + "/" + f.Property + "/" + f.Kind
			f.Fingerprint = path.Join(f.Signature, fingerprint.Name(strings.TrimPrefix(f.Fingerprint, f.Signature)))
			// Never null in JSON.
			f.Nodes, f.Evidence = append([]string{}, f.Nodes...), append([]int{}, f.Evidence...)
			j.Findings = append(j.Findings, f)
		}
	}
	for _, p := range j.Properties {
		switch p.Status {
		case Held:
		case Broken:
			j.Verdict = Violation
		default:
			j.Verdict = Worst(j.Verdict, Inconclusive)
			j.Reasons = append(j.Reasons, p.Name+": "+p.Detail)
		}
	}
	switch {
	case len(j.Findings) > 0:
		j.Verdict = Violation
	case len(j.Properties) == 0:
		j.Verdict, j.Reasons = Inconclusive, []string{"no property could be checked"}
	}
	return j
}

// explained returns the findings, or else one for each broken property, since
// campaigns, replay and shrinking know a failure only by its signature.
func (r Report) explained() (findings []Finding) {
	if len(r.Findings) > 0 {
		return r.Findings
	}
	for _, p := range r.Properties {
		if p.Status == Broken {
			findings = append(findings, Finding{Property: p.Name, Kind: string(Broken), Summary: cmp.Or(p.Detail, "the checker gave no reason")})
		}
	}
	return findings
}

// unfinished lists what keeps a run from passing even if every property held.
func unfinished(h *history.History) []string {
	var doubts []string
	switch end := h.End(); {
	case end == nil:
		doubts = append(doubts, "the history has no end record: the controller died or is still running")
	case end.FailedFast:
		doubts = append(doubts, "the run ended at its first violation, as --fail-fast asks")
	case end.Interrupted:
		doubts = append(doubts, "the run was interrupted")
	}
	matched := map[string]bool{}
	for _, e := range h.Events {
		switch {
		case e.Match != nil:
			matched[e.Match.Pattern] = true
		case e.Exit != nil && e.Exit.OutOfMemory:
			doubts = append(doubts, fmt.Sprintf("%s on %s ran out of memory", e.Exit.Process, e.Exit.Node))
		}
	}
	doubts = append(doubts, stepDoubts(h)...)
	for _, pattern := range h.Header.Require {
		if !matched[pattern] {
			doubts = append(doubts, fmt.Sprintf("the scenario requires a log line matching %q, and no node wrote one", pattern))
		}
	}
	return doubts
}

// operatorError returns the first that was committed before the finding ended,
// preferring one on the finding's own nodes.
func operatorError(h *history.History, f Finding) string {
	var begun []*history.Step
	for _, e := range h.Events {
		switch s := e.Step; {
		case s == nil || s.OperatorError == "":
		case s.Outcome == history.Begin && e.Time <= max(f.From, f.To):
			begun = append(begun, s)
		case s.Outcome == history.Skipped:
			begun = slices.DeleteFunc(begun, func(b *history.Step) bool { return b.ID == s.ID })
		}
	}
	if len(begun) == 0 {
		return ""
	}
	own := slices.IndexFunc(begun, func(s *history.Step) bool {
		return slices.ContainsFunc(s.Nodes, func(node string) bool { return slices.Contains(f.Nodes, node) })
	})
	return begun[max(own, 0)].OperatorError
}
