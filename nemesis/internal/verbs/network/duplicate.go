package network

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Duplicate is the verb "duplicate".
var Duplicate = shapingKind("duplicate", "deliver a share of the packets twice", cluster.Duplicating, func(d *plan.Draft) *duplicate {
	return &duplicate{drawSample(d)}
})

type duplicate struct{ sample }

func (a *duplicate) Check(s *plan.Scope) error {
	return cmp.Or(a.sample.Check(s), s.Need(plan.Ability(cluster.Duplicating)))
}

func (a *duplicate) Apply(ctx context.Context, s *steps.Step) error {
	return a.shape(ctx, s, "duplicate "+a.Share.String()+" of %s", cluster.Duplicate, cluster.Effect{Chance: a.Share.Fraction()})
}
