// Package steps pairs the events of a history's steps, and works out how long
// each fault was in force.
package steps

import (
	"time"

	"github.com/sunder-harness/sunder/history"
)

// Step is a step as it ended. One that never ended has the outcome Unknown.
type Step struct {
	history.Step
	// From and To are when the step itself began and ended.
	From, To time.Duration
	// Until is when its effect ended: To, unless it is a fault that lasts.
	Until time.Duration
	// Undone is the step that ended the effect, if one did.
	Undone *Step
	// Within is the step that Parent names, and Parts is the reverse.
	Within *Step
	Parts  []*Step
}

// Fold returns the steps in the order in which they began.
func Fold(h *history.History) []*Step {
	var (
		all    []*Step
		byID   = map[int]*Step{}
		healed []time.Duration
		last   time.Duration
	)
	for _, e := range h.Events {
		last = e.Time
		if e.Phase == history.PhaseSettle {
			healed = append(healed, e.Time)
		}
		if e.Step == nil {
			continue
		}
		s := byID[e.Step.ID]
		if s == nil {
			s = &Step{From: e.Time, Within: byID[e.Step.Parent]}
			if s.Within != nil {
				s.Within.Parts = append(s.Within.Parts, s)
			}
			all, byID[e.Step.ID] = append(all, s), s
		}
		s.Step, s.To = *e.Step, e.Time
	}
	for _, s := range all {
		if s.Outcome == history.Begin {
			s.Outcome, s.To = history.Unknown, last
		}
		if target := byID[s.Undoes]; target != nil && target.Undone == nil && s.Applied() {
			target.Undone = s
		}
	}
	for _, s := range all {
		switch {
		case !s.Lasts || !s.Applied():
			s.Until = s.To
		case s.Undone != nil:
			s.Until = s.Undone.To
		case len(healed) > 0 && healed[0] >= s.To:
			s.Until = healed[0]
		default:
			s.Until = last
		}
	}
	return all
}

// Applied reports whether the step happened, or may have.
func (s *Step) Applied() bool { return s.Outcome == history.OK || s.Outcome == history.Unknown }

// Length is how long the step, or its effect, lasted.
func (s *Step) Length() time.Duration { return s.Until - s.From }

// InPlace reports whether the step's effect was there at some time between two others.
func (s *Step) InPlace(from, to time.Duration) bool { return s.From <= max(from, to) && s.Until > from }

// WholeFault reports whether the step is a fault and not a part of a larger one.
func (s *Step) WholeFault() bool {
	for outer := s.Within; outer != nil; outer = outer.Within {
		if outer.Fault {
			return false
		}
	}
	return s.Fault
}

// Probed reports whether the effect of the step, or of a part of it, was confirmed.
func (s *Step) Probed() bool {
	for _, part := range s.Parts {
		if part.Probed() {
			return true
		}
	}
	return s.Probe != "" && s.Applied()
}

// Count says what came of the faults of one verb.
type Count struct {
	Verb string `json:"verb"`
	// Applied includes faults whose outcome is unknown.
	Applied int `json:"applied"`
	// Probed is how many of the applied ones were confirmed to have taken effect.
	Probed int `json:"probed"`
	// Skipped found no target, and Failed were refused.
	Skipped int `json:"skipped"`
	Failed  int `json:"failed"`
}

// CountFaults counts by verb, in the order of first use.
func CountFaults(all []*Step) []Count {
	counts, at := []Count{}, map[string]int{}
	for _, s := range all {
		if !s.WholeFault() {
			continue
		}
		if _, seen := at[s.Verb]; !seen {
			at[s.Verb], counts = len(counts), append(counts, Count{Verb: s.Verb})
		}
		switch c := &counts[at[s.Verb]]; {
		case s.Outcome == history.Skipped:
			c.Skipped++
		case !s.Applied():
			c.Failed++
		case s.Probed():
			c.Applied++
			c.Probed++
		default:
			c.Applied++
		}
	}
	return counts
}
