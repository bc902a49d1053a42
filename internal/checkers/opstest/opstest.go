// Package opstest writes histories for the tests of checkers.
package opstest

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// Story is the history of one workload, in which events are 10 ms apart.
type Story struct {
	history.History
	Workload string
}

// Log appends an event.
func (s *Story) Log(e history.Event) {
	e.Index = len(s.Events)
	e.Time = time.Duration(e.Index) * 10 * time.Millisecond
	s.Events = append(s.Events, e)
}

// Do logs a whole operation, which ends OK unless it says otherwise, and returns its ID.
func (s *Story) Do(op history.Op) int64 {
	id := int64(len(s.Events)) + 1
	s.Begin(op)()
	return id
}

// Begin logs the call of an operation, and returns what logs its end.
func (s *Story) Begin(op history.Op) (end func()) {
	op.ID, op.Workload = int64(len(s.Events))+1, s.Workload
	op.Node, op.Outcome = cmp.Or(op.Node, "n1"), cmp.Or(op.Outcome, history.OK)
	call := op
	call.Outcome = history.Begin
	s.Log(history.Event{Op: &call})
	return func() { s.Log(history.Event{Op: &op}) }
}

// Outcome sums up a report as its findings' "property/kind", or else as
// "undecided" or "held". It fails the test for a finding that is badly explained.
func (s *Story) Outcome(t testing.TB, c checkers.Checker) string {
	t.Helper()
	report := c.Check(t.Context(), &s.History)
	var kinds []string
	for _, f := range report.Findings {
		kinds = append(kinds, f.Property+"/"+f.Kind)
		if len(f.Nodes) == 0 || len(f.Evidence) == 0 || len(f.Witness) > 3 || f.From > f.To || strings.Contains(f.Summary, "%!") {
			t.Errorf("badly explained: %+v", f)
		}
	}
	switch {
	case len(kinds) > 0:
		return strings.Join(kinds, " ")
	case len(report.Properties) == 0:
		return "nothing"
	case slices.ContainsFunc(report.Properties, func(p checkers.Property) bool { return p.Status != checkers.Held }):
		return string(checkers.Undecided)
	}
	return string(checkers.Held)
}
