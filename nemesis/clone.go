package nemesis

import (
	"cmp"
	"context"
	"errors"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

var renewKind = plan.Kind{
	Verb:    "renew",
	Doc:     "restart members with a new name, a new address, or a new ID and no data: the changes of identity that a system should bear",
	New:     func() plan.Args { return &renewal{} },
	Changes: true,
	Groups:  []string{identityGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		parts := []plan.Word{"name"}
		if d.Voters >= leastVoters {
			parts = append(parts, "address")
			if d.Can(removing) {
				parts = append(parts, "data")
			}
		}
		d.Rand.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return []plan.Step{{Args: &renewal{onNodes{victim(d)}, parts[:1+d.Rand.IntN(len(parts))]}}}
	},
}

type renewal struct {
	onNodes
	// What lists some of "name", "address" and "data".
	What []plan.Word `yaml:"what"`
}

func (a *renewal) restart() (*restart, error) {
	r := &restart{onNodes: a.onNodes}
	parts := map[plan.Word]*plan.Word{"name": &r.Name, "address": &r.Address, "data": &r.Data}
	for _, what := range a.What {
		if err := plan.Optional("part of a node", what, "name", "address", "data"); err != nil {
			return nil, err
		}
		*parts[what] = renew
	}
	if len(a.What) == 0 {
		return nil, errors.New(`"what" must list some of name, address and data`)
	}
	return r, nil
}

func (a *renewal) Check(s *plan.Scope) error {
	r, err := a.restart()
	if err != nil {
		return err
	}
	return r.Check(s)
}

func (a *renewal) apply(ctx context.Context, s *step) error {
	r, err := a.restart()
	if err != nil {
		return err
	}
	return r.apply(ctx, s)
}

var cloneKind = plan.Kind{
	Verb:          "clone",
	Doc:           "start a new node with a member's ID alone, or on a copy of its whole data directory",
	New:           func() plan.Args { return &cloning{} },
	Changes:       true,
	OperatorError: true,
	Generate: func(d *plan.Draft) []plan.Step {
		if d.Room == 0 {
			return nil
		}
		d.Room--
		return []plan.Step{{Args: &cloning{Of: victim(d)[0], What: plan.Pick[plan.Word](d, "id", "data")}}}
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
	return cmp.Or(s.One(c.Of), plan.Optional("thing to clone", c.What, "data", "id"), s.Spares(1))
}

func (c *cloning) apply(ctx context.Context, s *step) error {
	m := &identitySpec{ID: c.Of}
	if cmp.Or(c.What, "data") == "data" {
		m.Data = c.Of
	}
	if c.SameName {
		m.Name = c.Of
	}
	return s.startAs(ctx, s.spares, m)
}
