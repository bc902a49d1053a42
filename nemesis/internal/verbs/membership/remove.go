package membership

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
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
	Generate: generateDeparture(true, func(d departure) plan.Args { return &remove{departure: d} }),
}

type remove struct {
	departure
	// Prune also erases the tombstones that a removal leaves.
	Prune bool `yaml:"prune"`
}

func (r *remove) Check(s *plan.Scope) error {
	if err := r.departure.Check(s); err != nil || !r.Prune {
		return err
	}
	return s.Need(ability.Prune)
}

func (r *remove) Apply(ctx context.Context, s *steps.Step) error {
	if r.Prune {
		return members.RemoveInTurn(ctx, s, r.Nodes, "force %s out, with prune", members.Kill, members.Prune)
	}
	return members.RemoveInTurn(ctx, s, r.Nodes, "force %s out", members.Kill, members.Remove)
}
