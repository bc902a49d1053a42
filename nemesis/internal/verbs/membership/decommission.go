package membership

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Decommission is the verb "decommission".
var Decommission = plan.Kind{
	Verb:     "decommission",
	Doc:      "have members leave, then delete their data",
	New:      func() plan.Args { return &decommission{} },
	Parts:    members.Parts,
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateDeparture(false, func(d departure) plan.Args { return &decommission{d} }),
}

type decommission struct{ departure }

func (d *decommission) Apply(ctx context.Context, s *steps.Step) error {
	return members.RemoveInTurn(ctx, s, d.Nodes, "decommission %s", append(members.LeaveTasks(s.Cluster), members.Wipe)...)
}
