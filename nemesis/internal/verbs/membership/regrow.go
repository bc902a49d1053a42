package membership

import (
	"fmt"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Regrow draws the steps that replace the members which a recovery has left out: on new nodes,
// or on the old ones with their data deleted. Where the system shuts an old member out, one may
// then come back with its data.
func Regrow(d *plan.Draft, count int) []plan.Step {
	settled := &plan.Trigger{Views: plan.Settled}
	if count > d.Room || d.Rand.IntN(2) == 0 {
		reuse := &start{OnNodes: steps.On(plan.Target(fmt.Sprint(count, " ", plan.Removed))), IdentitySpec: members.IdentitySpec{Data: members.Renew}}
		return []plan.Step{{Verb: Start.Verb, Args: reuse, When: settled}}
	}
	d.Room -= count
	drawn := []plan.Step{{Verb: Join.Verb, Args: &join{Count: count}, When: settled}}
	if d.Can(ability.ShutOut) && d.Rand.IntN(2) == 0 {
		drawn = append(drawn, plan.Step{Verb: BringBack.Verb, Args: &bringBack{steps.On(plan.Removed)}})
	}
	return drawn
}
