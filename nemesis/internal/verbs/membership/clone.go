package membership

import (
	"cmp"
	"context"
	"errors"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Clone is the verb "clone".
var Clone = plan.Kind{
	Verb:          "clone",
	Doc:           "start a new node with a member's ID alone, or on a copy of its whole data directory",
	New:           func() plan.Args { return &cloning{} },
	Parts:         members.Parts,
	Changes:       true,
	OperatorError: true,
	Generate: func(d *plan.Draft) []plan.Step {
		if d.Room == 0 {
			return nil
		}
		d.Room--
		drawn := &cloning{Of: steps.DrawTarget(d), What: "data"}
		if d.Can(ability.AssumeID) {
			drawn.What = plan.Pick[plan.Word](d, "id", "data")
		}
		return []plan.Step{{Args: drawn}}
	},
}

type cloning struct {
	Of plan.Target `yaml:"of" short:"true"`
	// What is "data", the default, or "id".
	What plan.Word `yaml:"what"`
	// SameName makes the clone take the original's name too.
	SameName bool `yaml:"same-name"`
}

func (c *cloning) Check(s *plan.Scope) error {
	if c.Of == "" {
		return errors.New(`"of" must name the node to clone`)
	}
	return cmp.Or(plan.Optional("thing to clone", c.What, "data", "id"), s.Spares(1), c.identitySpec().CheckIdentity(s, true))
}

func (c *cloning) Apply(ctx context.Context, s *steps.Step) error {
	return startAs(ctx, s, s.Spares, c.identitySpec())
}

func (c *cloning) identitySpec() *members.IdentitySpec {
	m := &members.IdentitySpec{ID: c.Of}
	if cmp.Or(c.What, "data") == "data" {
		m.Data = c.Of
	}
	if c.SameName {
		m.Name = c.Of
	}
	return m
}
