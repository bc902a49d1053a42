package membership

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Start is the verb "start".
var Start = plan.Kind{
	Verb:  "start",
	Doc:   `start stopped nodes, or "new" ones, with the same choices as restart`,
	New:   func() plan.Args { return &start{} },
	Parts: members.Parts,
}

type start struct {
	steps.OnNodes
	members.IdentitySpec
}

func (a *start) Check(s *plan.Scope) error {
	if len(a.Nodes) == 1 {
		if count, word := plan.Split(a.Nodes[0]); word == plan.New {
			return cmp.Or(s.Spares(count), a.CheckIdentity(s, true))
		}
	}
	if slices.Contains(a.Nodes, plan.New) {
		return errors.New(`"new" stands alone: write "2 new" for several`)
	}
	return cmp.Or(s.Targets(a.Nodes), a.CheckIdentity(s, false))
}

func (a *start) Apply(ctx context.Context, s *steps.Step) (err error) {
	chosen := s.Spares
	if len(chosen) == 0 {
		chosen, err = s.Resolve(ctx, a.Nodes)
	}
	if err != nil {
		return err
	}
	return startAs(ctx, s, chosen, &a.IdentitySpec)
}

func startAs(ctx context.Context, s *steps.Step, chosen nodes.List, m *members.IdentitySpec) error {
	for _, nd := range chosen {
		// A plain start also mends a node of which one process was killed.
		if st := nd.State(); st.Complete() || st.Running() && (m.ChangesIdentity() || len(m.Set) > 0) {
			return steps.Skip("%s is running already", nd.Slot)
		}
	}
	id, err := m.ResolveIdentity(ctx, s, chosen)
	if err != nil {
		return err
	}
	return id.StartAll(ctx, s, "start "+chosen.String()+id.Suffix(), chosen)
}
