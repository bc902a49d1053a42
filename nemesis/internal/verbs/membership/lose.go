package membership

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Lose is the verb "lose".
var Lose = plan.Kind{
	Verb:    "lose",
	Doc:     "kill members for good, and tell nobody",
	New:     func() plan.Args { return &lose{} },
	Parts:   members.Parts,
	Changes: true,
	Groups:  []string{identityGroup},
	// This imitates a scheduler: a machine dies, and a new one starts although nobody has
	// removed the old member.
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(ability.Evict) || d.Voters < members.MinVoters || d.Room == 0 {
			return nil
		}
		d.Room--
		lost := d.Name("lost")
		return []plan.Step{{Args: &lose{steps.On(drawVoter(d))}, As: lost}, {Verb: Join.Verb, Args: &join{Count: 1, Address: plan.Pick(d, "", lost)}}}
	},
}

type lose struct{ steps.OnNodes }

func (l *lose) Apply(ctx context.Context, s *steps.Step) error {
	return members.InTurn(ctx, s, l.Nodes, "kill %s for good", func(*nodes.Node) []members.Task { return []members.Task{members.Kill, members.Lose} })
}
