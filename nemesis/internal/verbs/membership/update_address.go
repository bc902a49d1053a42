package membership

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// UpdateAddress is the verb "update-address".
var UpdateAddress = plan.Kind{
	Verb:    "update-address",
	Doc:     "move members to new addresses, and tell the cluster where the system needs that",
	New:     func() plan.Args { return &updateAddress{} },
	Parts:   members.Parts,
	Changes: true,
	Groups:  []string{membershipGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if d.Voters < members.MinVoters {
			return nil
		}
		return []plan.Step{{Args: &updateAddress{steps.On(steps.DrawTarget(d))}}}
	},
}

type updateAddress struct{ steps.OnNodes }

func (a *updateAddress) Apply(ctx context.Context, s *steps.Step) error {
	return relocate(ctx, s, a.Nodes, "move %s to a new address", 0, false)
}
