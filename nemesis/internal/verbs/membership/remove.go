package membership

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Remove is the verb "remove".
var Remove = plan.Kind{
	Verb:     "remove",
	Doc:      "kill members, then force them out through another",
	New:      func() plan.Args { return &remove{} },
	Parts:    members.Parts,
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateDeparture(true, func(d departure) plan.Args { return &remove{d} }),
}

type remove struct{ departure }

func (r *remove) Apply(ctx context.Context, s *steps.Step) error {
	return members.RemoveInTurn(ctx, s, r.Nodes, "force %s out", members.Kill, members.Remove)
}
