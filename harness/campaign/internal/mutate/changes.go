package mutate

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// rowOfChanges is how many changes of members share one cluster.
const rowOfChanges = 3

// Changes draws a row of changes of members, so that the later ones meet a cluster which has a past.
// Members are restarted after each, since they read their stored state only when they start.
// It returns false as Mutate does.
func (m *Mutator) Changes() (Plan, bool) {
	// A step that costs data, or breaks the system's rules, would excuse what the later ones find.
	changes := m.familiesWhere(func(k plan.Kind) bool { return k.Changes && !k.Exposes && !k.Rewinds && !k.OperatorError })
	p := m.blank(m.Sizes[0])
	m.load(p.Scenario, m.unshunned(), 1)
	// The changes take their time whatever the load, and a light one leaves the processor to other tries.
	p.Scenario.Rate = new(m.partOfRate(4))
	var drawn int
	for _, i := range m.Rand.Perm(len(changes)) {
		steps := m.episodeOf(&p, pick(m, changes[i]...))
		if len(steps) == 0 {
			continue
		}
		p.Scenario.Steps = append(p.Scenario.Steps, slices.Insert(steps, firstLull(steps), m.restart(&p)...)...)
		if drawn++; drawn == rowOfChanges {
			break
		}
	}
	if drawn == 0 {
		return Plan{}, false
	}
	return m.finish(p)
}

// firstLull returns the first position in an episode at which it waits for the cluster to settle
// with no step under way, or its end. A restart anywhere else would undo a race that the episode sets up.
func firstLull(steps []plan.Step) int {
	for i := 1; i < len(steps) && !steps[i-1].Background; i++ {
		if when := steps[i].When; when != nil && when.Views == plan.Settled {
			return i
		}
	}
	return len(steps)
}

// restart draws steps that take members down, bring them back at once, and wait for them.
// It returns nil if the campaign draws no fault that takes a node down.
func (m *Mutator) restart(p *Plan) []plan.Step {
	downs := m.familiesWhere(func(k plan.Kind) bool { return k.Lasts && k.Effect == history.NodeDown })
	if len(downs) == 0 {
		return nil
	}
	drawn := m.episodeOf(p, pick(m, pick(m, downs...)...))
	if len(drawn) == 0 {
		return nil
	}
	down := plan.Step{Verb: drawn[0].Verb, Args: drawn[0].Args, For: leastGap}
	if target, _ := aim(down); target != nil {
		*target = m.role(p.Scenario, pick[plan.Target](m, plan.Follower, plan.Leader, plan.All))
	}
	return []plan.Step{down, {Verb: plan.Wait, Args: &plan.Trigger{Views: plan.Settled}}}
}
