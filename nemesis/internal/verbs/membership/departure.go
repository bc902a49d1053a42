package membership

import (
	"cmp"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// departure is the argument of the verbs that take members out.
type departure struct{ steps.OnNodes }

func (d *departure) Check(s *plan.Scope) error {
	return cmp.Or(s.Need(ability.Remove), s.Targets(d.Nodes))
}

// generateDeparture shrinks a cluster that can spare a voter. Half the time, a
// node that kept its data then comes back.
func generateDeparture(keepsData bool, args func(departure) plan.Args) func(*plan.Draft) []plan.Step {
	return func(d *plan.Draft) []plan.Step {
		if !d.Can(ability.Remove) || d.Voters <= members.MinVoters {
			return nil
		}
		d.Voters--
		drawn := []plan.Step{{Args: args(departure{steps.On(drawVoter(d))})}}
		if keepsData && d.Rand.IntN(2) == 0 {
			drawn[0].As = d.Name("gone")
			back := &bringBack{steps.On(drawn[0].As)}
			drawn = append(drawn, plan.Step{Verb: BringBack.Verb, Args: back, When: &plan.Trigger{Delay: d.Length()}})
		}
		return drawn
	}
}

// drawVoter draws a target that can only mean a voter of the main group.
func drawVoter(d *plan.Draft) plan.Target {
	switch {
	case d.Can(ability.NameLeader):
		return plan.Pick[plan.Target](d, plan.Leader, plan.Follower, plan.Follower)
	case len(d.Kinds) > 1:
		return plan.Target(d.VotingKinds()[0])
	}
	return plan.Any
}
