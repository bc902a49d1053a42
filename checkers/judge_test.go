package checkers_test

import (
	"context"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

func standIn(r checkers.Report) checkers.Checker {
	return checkers.Func(func(context.Context, *history.History) checkers.Report { return r })
}

func TestJudge(t *testing.T) {
	var (
		held      = checkers.Report{Properties: []checkers.Property{{Name: "p", Status: checkers.Held}}}
		undecided = checkers.Report{Properties: []checkers.Property{{Name: "p"}}}
		broken    = checkers.Report{Findings: []checkers.Finding{{Property: "p", Kind: "k"}}}
		end       = history.Event{End: &history.End{}}
	)
	fault := func(o history.Outcome) history.Event {
		return history.Event{Step: &history.Step{Plan: 1, Fault: true, Outcome: o}}
	}
	required := func(o history.Outcome) history.Event {
		return history.Event{Step: &history.Step{Plan: 2, Fault: true, Required: true, Outcome: o}}
	}
	resumed := func(o history.Outcome, why string) history.Event {
		return history.Event{Step: &history.Step{Verb: history.VerbResume, Text: "finish the change to n1", Outcome: o, Error: why}}
	}
	for _, tc := range []struct {
		name    string
		report  checkers.Report
		events  []history.Event
		require []string
		want    checkers.Verdict
	}{
		{"all held", held, []history.Event{end}, nil, checkers.Pass},
		{"nothing checked", checkers.Report{}, []history.Event{end}, nil, checkers.Inconclusive},
		{"a status left out", undecided, []history.Event{end}, nil, checkers.Inconclusive},
		{"no end record", held, nil, nil, checkers.Inconclusive},
		{"interrupted", held, []history.Event{{End: &history.End{Interrupted: true}}}, nil, checkers.Inconclusive},
		{"the harness failed", held, []history.Event{{End: &history.End{Error: "x"}}}, nil, checkers.Error},
		{"a finding outranks an error", broken, []history.Event{{End: &history.End{Error: "x"}}}, nil, checkers.Violation},
		{"a finding in a cut history", broken, nil, nil, checkers.Violation},
		{"out of memory", held, []history.Event{{Exit: &history.Exit{OutOfMemory: true}}, end}, nil, checkers.Inconclusive},
		{"every fault skipped", held, []history.Event{fault(history.Skipped), end}, nil, checkers.Inconclusive},
		{"one fault skipped", held, []history.Event{fault(history.Skipped), fault(history.OK), end}, nil, checkers.Pass},
		{"a required step done", held, []history.Event{required(history.OK), end}, nil, checkers.Pass},
		{"a required step in doubt", held, []history.Event{fault(history.OK), required(history.Unknown), end}, nil, checkers.Inconclusive},
		{"a required step is no fault", held, []history.Event{fault(history.Skipped), required(history.OK), end}, nil, checkers.Inconclusive},
		{"a fault that met no packet", held, []history.Event{fault(history.OK), {Step: &history.Step{Packets: &history.Packets{}}}, end}, nil, checkers.Inconclusive},
		{"a change refused to the end", held, []history.Event{resumed(history.Fail, "no"), end}, nil, checkers.Inconclusive},
		{"a change finished in the heal", held, []history.Event{resumed(history.Fail, "no"), resumed(history.OK, ""), end}, nil, checkers.Pass},
		{"a required line is missing", held, []history.Event{end}, []string{"snap"}, checkers.Inconclusive},
		{"a required line is there", held, []history.Event{{Match: &history.Match{Pattern: "snap"}}, end}, []string{"snap"}, checkers.Pass},
	} {
		h := &history.History{Header: history.Header{Require: tc.require}, Events: tc.events}
		j := checkers.Judge(t.Context(), h, standIn(tc.report))
		if j.Verdict != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, j.Verdict, tc.want)
		}
		if (j.Verdict == checkers.Inconclusive || j.Verdict == checkers.Error) && len(j.Reasons) == 0 {
			t.Errorf("%s: %s with no reason", tc.name, j.Verdict)
		}
	}
}

func TestAWrittenScenarioMeansEveryStep(t *testing.T) {
	h := &history.History{Header: history.Header{Strict: true}, Events: []history.Event{
		{Step: &history.Step{Plan: 1, Fault: true, Outcome: history.OK}},
		{Step: &history.Step{Plan: 2, Fault: true, Outcome: history.Skipped, Text: "kill", Error: "no leader"}},
		{End: &history.End{}},
	}}
	j := checkers.Judge(t.Context(), h, standIn(checkers.Report{Properties: []checkers.Property{{Name: "p", Status: checkers.Held}}}))
	if j.Verdict != checkers.Inconclusive || j.Reasons[0] != "step 2 (kill) did not happen: no leader" {
		t.Fatalf("got %+v", j)
	}
}

func TestFindingsAreSignedAndBlameEarlierOperatorErrors(t *testing.T) {
	h := &history.History{Header: history.Header{System: "etcd"}, Events: []history.Event{
		{Time: 1, Step: &history.Step{ID: 7, Outcome: history.Begin, OperatorError: "n2 was damaged"}},
		{Time: 2, Step: &history.Step{ID: 7, Outcome: history.Skipped, OperatorError: "n2 was damaged"}},
		{Time: 5, Step: &history.Step{Outcome: history.Begin, OperatorError: "n1 was wiped"}},
	}}
	report := checkers.Report{Findings: []checkers.Finding{{Property: "p", Kind: "k", To: 4}, {Property: "p", Kind: "k", To: 6}}}
	got := checkers.Judge(t.Context(), h, standIn(report)).Findings
	if got[0].Signature != "etcd/p/k" || got[0].OperatorError != "" || got[1].OperatorError != "n1 was wiped" {
		t.Fatalf("got %+v", got)
	}
}

func TestABrokenPropertyAlwaysHasASignature(t *testing.T) {
	j := checkers.Combine("etcd", checkers.Report{Properties: []checkers.Property{
		{Name: "p", Status: checkers.Held}, {Name: "q", Status: checkers.Broken, Detail: "too few"},
	}})
	if len(j.Findings) != 1 || j.Findings[0].Signature != "etcd/q/broken" || j.Findings[0].Summary != "too few" {
		t.Errorf("got %+v", j)
	}
}

func TestWorst(t *testing.T) {
	order := []checkers.Verdict{checkers.Pass, checkers.Inconclusive, checkers.Error, checkers.Violation}
	codes := []int{0, 3, 4, 1}
	for i, a := range order {
		for j, b := range order {
			if got := checkers.Worst(a, b).ExitCode(); got != codes[max(i, j)] {
				t.Errorf("%s and %s exit %d", a, b, got)
			}
		}
	}
	if checkers.Worst() != checkers.Inconclusive || checkers.Worst(checkers.Pass, "") != checkers.Inconclusive {
		t.Error("no verdict must be inconclusive")
	}
}
