package membership

import (
	"context"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Leave is the verb "leave".
var Leave = plan.Kind{
	Verb:     "leave",
	Doc:      "take running members out in good order; they keep their data",
	New:      func() plan.Args { return &leave{} },
	Parts:    members.Parts,
	Changes:  true,
	Effect:   history.NodeLeaving,
	Groups:   []string{membershipGroup},
	Generate: generateDeparture(true, func(d departure) plan.Args { return &leave{d} }),
}

type leave struct{ departure }

func (l *leave) Apply(ctx context.Context, s *steps.Step) error {
	return members.RemoveInTurn(ctx, s, l.Nodes, "have %s leave", members.LeaveTasks(s.Cluster)...)
}
