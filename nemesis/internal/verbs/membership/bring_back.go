package membership

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// BringBack is the verb "bring-back".
var BringBack = plan.Kind{
	Verb:    "bring-back",
	Doc:     "start a removed member again with its old data",
	New:     func() plan.Args { return &bringBack{} },
	Parts:   members.Parts,
	Changes: true,
}

type bringBack struct{ steps.OnNodes }

func (b *bringBack) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, b.Nodes)
	if err != nil {
		return err
	}
	for _, nd := range chosen {
		if st := nd.State(); st.Membership != nodes.Removed || st.Wiped || st.Running() {
			return steps.Skip("%s is not a removed member with its data", nd.Slot)
		}
	}
	return members.Identity{}.StartAll(ctx, s, "bring back "+chosen.String()+" with the old data", chosen)
}
