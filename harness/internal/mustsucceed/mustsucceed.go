// Package mustsucceed judges the steps that a scenario marks with "must: succeed".
package mustsucceed

import (
	"context"
	"fmt"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/stall"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property.
const Property = "must-succeed"

// attempt is a step that must succeed.
type attempt struct {
	begin, end history.Event
	// lastPart is the end of its latest small step, if it has any.
	lastPart history.Event
}

// failed reports whether the system turned the step down. A step is unknown if
// any of its tries was, but it has failed all the same if the last was refused.
func (a *attempt) failed() bool {
	outcome := a.end.Step.Outcome
	return outcome == history.Fail || outcome == history.Unknown && a.lastPart.Step != nil && a.lastPart.Step.Outcome == history.Fail
}

// Check is a [checkers.Func]. A history without such a step has no such property.
func Check(_ context.Context, h *history.History) checkers.Report {
	attempts := attemptsOf(h)
	if len(attempts) == 0 {
		return checkers.Report{}
	}
	var report checkers.Report
	property := checkers.Property{Name: Property, Status: checkers.Held, Detail: text.Plural(len(attempts), "step") + " had to succeed, and did"}
	for _, a := range attempts {
		s := a.end.Step
		step := fmt.Sprintf("step %d (%s) must succeed", s.Plan, s.Text)
		switch {
		case s.Outcome == history.OK:
		case !a.failed() || a.begin.Step == nil:
			property.Status, property.Detail = checkers.Undecided, step+", and was neither done nor refused"
		case stalled(h, a.begin, a.end):
			property.Status, property.Detail = checkers.Undecided, step+" and failed, but the machine stalled, which could explain it"
		default:
			evidence := []int{a.begin.Index, a.end.Index}
			if a.lastPart.Step != nil {
				evidence = []int{a.begin.Index, a.lastPart.Index, a.end.Index}
			}
			report.Findings = append(report.Findings, checkers.Finding{
				Property: Property, Kind: s.Verb + "-failed", Summary: step + ", and failed: " + s.Error,
				Fingerprint: fingerprint.Error(s.Error),
				Nodes:       s.Nodes, From: a.begin.Time, To: a.end.Time, Evidence: evidence,
			})
		}
	}
	if len(report.Findings) > 0 {
		property.Status, property.Detail = checkers.Broken, report.Findings[0].Summary
	}
	report.Properties = []checkers.Property{property}
	return report
}

func attemptsOf(h *history.History) (attempts []*attempt) {
	byID := map[int]*attempt{}
	for _, e := range h.Events {
		switch s := e.Step; {
		case s == nil:
		case s.MustSucceed:
			if byID[s.ID] == nil {
				byID[s.ID] = &attempt{}
				attempts = append(attempts, byID[s.ID])
			}
			if s.Outcome == history.Begin {
				byID[s.ID].begin = e
			}
			byID[s.ID].end = e
		case byID[s.Parent] != nil && s.Outcome != history.Begin:
			byID[s.Parent].lastPart = e
		}
	}
	return attempts
}

// stalled reports whether stalls took a quarter of the time between two events.
func stalled(h *history.History, from, to history.Event) bool {
	var stalls stall.Times
	for _, e := range h.Events {
		if e.Stall != nil {
			stalls = stalls.With(e.Time, e.Stall.Length)
		}
	}
	during := stall.Span{From: from.Time, To: to.Time}
	return stalls.Lost(during) > during.Length()/4
}
