package checkers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// planStep is the end of one of the plan's own steps.
type planStep struct {
	*history.Step
	// unmet marks a link fault that was in place, and that no packet of the system met.
	unmet bool
}

// shortfall says why the step cannot be counted on to have done anything, or is empty.
func (s planStep) shortfall() string {
	step := fmt.Sprintf("step %d (%s)", s.Plan, s.Text)
	switch {
	case s.Outcome == history.Unknown:
		return step + " may not have happened: " + s.Error
	case s.Outcome != history.OK:
		return step + " did not happen: " + s.Error
	case s.unmet:
		return step + " met no packet, so it changed nothing"
	}
	return ""
}

// stepDoubts lists how a run fell short of its plan. A written plan means each of
// its steps. One that may skip steps needs its required ones, and one fault.
func stepDoubts(h *history.History) (doubts []string) {
	var steps []planStep
	// refused holds the changes whose last resumption did not finish them.
	refused := map[string]string{}
	for _, e := range h.Events {
		switch s := e.Step; {
		case s == nil || s.Outcome == history.Begin:
		case s.Does() == history.ChangeResumed:
			refused[s.Text] = s.Error
		case s.Plan > 0 && s.Parent == 0:
			steps = append(steps, planStep{Step: s})
		case s.Packets != nil && s.Packets.Seen == 0:
			if i := slices.IndexFunc(steps, func(p planStep) bool { return p.ID == s.Undoes }); i >= 0 {
				steps[i].unmet = true
			}
		}
	}
	for _, text := range slices.Sorted(maps.Keys(refused)) {
		if refused[text] != "" {
			doubts = append(doubts, "even the healed cluster would not "+text+": "+refused[text])
		}
	}
	var (
		applied                 bool
		firstFault, firstNeeded string
	)
	for _, s := range steps {
		shortfall := s.shortfall()
		if s.Fault && !s.Required {
			applied, firstFault = applied || shortfall == "", cmp.Or(firstFault, shortfall)
		}
		if h.Header.Strict || s.Required || s.MustSucceed {
			firstNeeded = cmp.Or(firstNeeded, shortfall)
		}
	}
	if !applied && firstFault != "" {
		doubts = append(doubts, "none of the plan's faults could be applied", firstFault)
	}
	if firstNeeded != "" && !slices.Contains(doubts, firstNeeded) {
		doubts = append(doubts, firstNeeded)
	}
	return doubts
}
