package membership

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Renew is the verb "renew".
var Renew = plan.Kind{
	Verb:    "renew",
	Doc:     "restart members with a new name, a new address, or a new ID and no data: the changes of identity that a system should bear",
	New:     func() plan.Args { return &renewal{} },
	Parts:   members.Parts,
	Changes: true,
	Groups:  []string{identityGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		var parts []plan.Word
		// Where the name is all that tells members apart, a new one makes another member, and the old one stays listed.
		if d.Can(ability.Rename) {
			parts = append(parts, "name")
		}
		if d.Voters >= members.MinVoters {
			parts = append(parts, "address")
			if d.Can(ability.Remove) {
				parts = append(parts, "data")
			}
		}
		if len(parts) == 0 {
			return nil
		}
		d.Rand.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return []plan.Step{{Args: &renewal{steps.On(steps.DrawTarget(d)), parts[:1+d.Rand.IntN(len(parts))]}}}
	},
}

type renewal struct {
	steps.OnNodes
	// What lists some of "name", "address" and "data".
	What []plan.Word `yaml:"what"`
}

func (a *renewal) restart() (*restart, error) {
	r := &restart{OnNodes: a.OnNodes}
	parts := map[plan.Word]*plan.Word{"name": &r.Name, "address": &r.Address, "data": &r.Data}
	for _, what := range a.What {
		if err := plan.Optional("part of a node", what, "name", "address", "data"); err != nil {
			return nil, err
		}
		*parts[what] = members.Renew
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

func (a *renewal) Apply(ctx context.Context, s *steps.Step) error {
	r, err := a.restart()
	if err != nil {
		return err
	}
	return r.Apply(ctx, s)
}
