package point

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// StallAt is the verb "stall-at".
var StallAt = plan.Kind{
	Verb:   "stall-at",
	Doc:    "hold the thread that reaches a function or a line, while the rest of the server runs on",
	New:    func() plan.Args { return &stall{} },
	Harms:  true,
	Effect: history.PointArmed,
	Parts:  steps.PartNames(armPart, stallPart),
	Groups: []string{group},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(tracing) {
			return nil
		}
		// Half the holds only let other requests overtake, and half outlast the system's timers.
		hold := plan.Pick(d, d.Between(0, d.ShortFault/4), d.Between(d.ShortFault/2, 2*d.ShortFault))
		return []plan.Step{{Args: &stall{drawPlace(d, steps.DrawTarget(d), hold)}}}
	},
}

type stall struct{ place }

func (a *stall) Check(s *plan.Scope) error {
	if a.Hold <= 0 {
		return errors.New(`"hold" must say for how long, such as 500ms`)
	}
	return a.place.Check(s)
}

func (a *stall) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := a.choose(ctx, s)
	if err != nil {
		return err
	}
	s.Begin(fmt.Sprintf("stall %s %s for %v", chosen, a.where(), a.Hold), chosen...)
	return a.stop(ctx, s, nil)
}
