package membership

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Promote is the verb "promote".
var Promote = plan.Kind{
	Verb:    "promote",
	Doc:     "give learners their vote",
	New:     func() plan.Args { return &promote{} },
	Parts:   members.Parts,
	Changes: true,
}

type promote struct{ steps.OnNodes }

func (p *promote) Check(s *plan.Scope) error {
	return cmp.Or(s.Need(ability.Learners), s.Targets(p.Nodes))
}

func (p *promote) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := members.Resolve(ctx, s, p.Nodes)
	if err != nil {
		return err
	}
	s.Begin("promote "+chosen.String(), chosen...)
	for _, nd := range chosen {
		if err := members.CarryOut(ctx, s, nd, members.Promote); err != nil {
			return err
		}
	}
	return nil
}
