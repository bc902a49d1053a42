package flow

import (
	"context"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Heal is the verb "heal".
var Heal = plan.Kind{
	Verb: "heal",
	Doc:  "undo the faults with the given ids, or all",
	New:  func() plan.Args { return &heal{} },
}

// HealStep returns the step that undoes the fault with an ID, or all.
func HealStep(id plan.Word) plan.Step {
	return plan.Step{Verb: Heal.Verb, Args: &heal{[]plan.Word{id}}}
}

type heal struct {
	Steps []plan.Word `yaml:"steps" empty:"no" short:"true"`
}

func (h *heal) all() bool { return len(h.Steps) == 0 || slices.Contains(h.Steps, plan.All) }

func (h *heal) Check(s *plan.Scope) error {
	for _, id := range h.Steps {
		if err := s.Step(id); err != nil && id != plan.All {
			return err
		}
	}
	return nil
}

func (h *heal) Apply(ctx context.Context, s *steps.Step) error {
	s.Begin("heal")
	return s.Runner.Undo(ctx, func(cause *steps.Step) bool { return h.all() || slices.Contains(h.Steps, cause.Source.ID) })
}
