package recovery

import (
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/flow"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/membership"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/network"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// generateRecovery loses a majority, forces a new cluster, and grows that back to the old size.
// Half the time a survivor has been cut off beforehand, so that writes really are lost.
func generateRecovery(d *plan.Draft) []plan.Step {
	if !d.Can(ability.Force, plan.Growing) || d.Voters < members.MinVoters {
		return nil
	}
	missing := d.Voters - 1
	if d.Can(ability.ForceSeveral) {
		missing = d.Voters/2 + 1
	}
	losing := plan.Step{Verb: LoseMajority.Verb, Args: &loseMajority{}}
	forcing := plan.Step{Args: &recovery{}, When: &plan.Trigger{Delay: d.Between(0, d.ShortFault)}}
	drawn := []plan.Step{losing, forcing}
	// Several survivors need each other, so none of them can stay cut off.
	if missing == d.Voters-1 && d.Can(ability.NameLeader) && d.Rand.IntN(2) == 0 {
		cut := network.Isolate(plan.Follower, "")
		cut.ID, cut.As = d.Name("e"), d.Name("behind")
		behind := plan.Targets{cut.As}
		losing.Args, losing.When = &loseMajority{Sparing: behind}, &plan.Trigger{Delay: d.Between(d.ShortFault/4, d.ShortFault/2)}
		forcing.Args = &recovery{From: behind}
		// An earlier heal would let the kernels of the dead deliver what they had queued for the survivor.
		drawn = []plan.Step{cut, losing, forcing, flow.HealStep(cut.ID)}
	}
	return append(drawn, membership.Regrow(d, missing)...)
}

// generateRestore takes a backup, lets the clients write on, and restores it. One time in three
// the quorum is lost in between.
func generateRestore(d *plan.Draft) []plan.Step {
	if !d.Can(ability.Restore) {
		return nil
	}
	taking := plan.Step{Verb: Backup.Verb, Args: &backup{}, ID: d.Name("backup")}
	if d.Voters > 1 && d.Can(ability.NameLeader) {
		taking.Args = &backup{Via: plan.Pick[plan.Target](d, plan.Leader, plan.Follower)}
	}
	args := &restore{From: taking.ID}
	if d.Room >= d.Voters && d.Rand.IntN(2) == 0 {
		args.Into, args.Count = plan.New, d.Voters
		d.Room -= d.Voters
	}
	drawn := []plan.Step{taking, {Args: args}}
	if d.Voters >= members.MinVoters && d.Rand.IntN(3) == 0 {
		drawn = []plan.Step{taking, {Verb: LoseMajority.Verb, Args: &loseMajority{}}, {Args: args}}
	}
	drawn[1].When = &plan.Trigger{Delay: d.Between(d.ShortFault/2, d.ShortFault)}
	return drawn
}
