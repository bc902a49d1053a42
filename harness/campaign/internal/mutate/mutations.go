package mutate

import (
	"maps"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func (m *Mutator) add(p *Plan) bool { return m.insert(p, m.episode(p)) }

// insert puts steps between two episodes, or at either end.
func (m *Mutator) insert(p *Plan, steps []plan.Step) bool {
	places := []int{0}
	for _, e := range m.episodes(p.Scenario.Steps) {
		places = append(places, e.To)
	}
	p.Scenario.Steps = slices.Insert(p.Scenario.Steps, pick(m, places...), steps...)
	return len(steps) > 0
}

// follow aims a new episode at the node that a step has just touched. What the others
// remember of that node is fresh, and the likeliest to be wrong.
func (m *Mutator) follow(p *Plan) bool {
	steps := p.Scenario.Steps
	i, ok := m.anyStep(steps, func(s plan.Step, k plan.Kind) bool { return isPlainFault(s, k) && (k.Changes || looseAim(s) != nil) })
	if !ok {
		return false
	}
	_, name := label(steps, i)
	next := m.episode(p)
	if len(next) == 0 || looseAim(next[0]) == nil {
		return false
	}
	*looseAim(next[0]) = name
	// Right after the step, the node may be in a passing role, such as a learner's. A sequel of
	// several steps waits for the end of the episode, since it may count on the usual members.
	at := i + 1
	if len(next) > 1 {
		episodes := m.episodes(steps)
		at = episodes[slices.IndexFunc(episodes, func(e plan.Episode) bool { return i < e.To })].To
	}
	p.Scenario.Steps = slices.Insert(steps, at, next...)
	return true
}

// interrupt lands a lasting fault in the middle of a step, or of one of its small steps.
func (m *Mutator) interrupt(p *Plan) bool {
	steps := p.Scenario.Steps
	i, ok := m.anyStep(steps, isPlainFault)
	lasting := m.familiesWhere(func(k plan.Kind) bool { return k.Lasts && !k.Changes && k.Effect != history.PointArmed })
	if !ok || len(lasting) == 0 {
		return false
	}
	id, name := label(steps, i)
	drawn := m.episodeOf(p, pick(m, pick(m, lasting...)...))
	if len(drawn) != 1 || drawn[0].For == 0 {
		return false
	}
	fault := drawn[0]
	fault.When = &plan.Trigger{During: id}
	if parts := m.Kind(steps[i].Verb).Parts; len(parts) > 0 && steps[i].For == 0 {
		fault.When.Part = plan.Word(pick(m, parts...))
	} else {
		fault.When.Delay = m.between(0, steps[i].For.Std())
	}
	if target := looseAim(fault); target != nil && m.Rand.IntN(3) == 0 {
		*target = name
	}
	steps[i].Background = true
	p.Scenario.Steps = slices.Insert(steps, i+1, fault, waitFor(id))
	return true
}

func (m *Mutator) drop(p *Plan) bool {
	episodes := m.episodes(p.Scenario.Steps)
	if len(episodes) < 2 {
		return false
	}
	e := pick(m, episodes...)
	p.Scenario.Steps = slices.Delete(p.Scenario.Steps, e.From, e.To)
	return true
}

// retime changes how long a fault lasts, or how soon a step comes.
func (m *Mutator) retime(p *Plan) bool {
	i, ok := m.anyStep(p.Scenario.Steps, func(s plan.Step, k plan.Kind) bool {
		return s.For > 0 && !k.Brief || s.When != nil && s.When.Delay > 0
	})
	if !ok {
		return false
	}
	step := &p.Scenario.Steps[i]
	if step.When == nil || step.When.Delay == 0 || step.For > 0 && m.Rand.IntN(2) == 0 {
		step.For = pick(m, m.between(0, m.Pace.ShortFault), m.between(m.Pace.ShortFault, m.Pace.LongFault), plan.Duration(2*m.Pace.LongFault))
	} else {
		step.When.Delay = pick(m, leastGap, m.between(0, 2*m.Pace.ShortFault))
	}
	return true
}

func (m *Mutator) between(low, high time.Duration) plan.Duration {
	return max(leastGap, plan.Duration((low + time.Duration(m.Rand.Int64N(int64(high-low)+1))).Round(leastGap.Std())))
}

// reaim gives a step another role to go for. Only a fault that is healed may take a quorum away.
func (m *Mutator) reaim(p *Plan) bool {
	i, ok := m.anyStep(p.Scenario.Steps, func(s plan.Step, _ plan.Kind) bool { return looseAim(s) != nil })
	if !ok {
		return false
	}
	step := p.Scenario.Steps[i]
	target := looseAim(step)
	choices := []plan.Target{plan.Leader, plan.Follower}
	if m.mayHitSeveral(step) {
		choices = append(choices, plan.Majority, plan.All)
	}
	was := *target
	*target = m.role(p.Scenario, pick(m, choices...))
	return *target != was
}

// mayHitSeveral holds for a fault that is healed, and whose node no later step counts on.
func (s *Space) mayHitSeveral(step plan.Step) bool {
	_, takesSeveral := aim(step)
	return takesSeveral && step.For > 0 && step.As == "" && !s.Kind(step.Verb).Changes
}

// splice takes an episode from a plan for a cluster of the same size, with that plan's settings.
func (m *Mutator) splice(p *Plan) bool {
	mate := m.clone(m.Mate())
	episodes := m.episodes(mate.Scenario.Steps)
	if len(episodes) == 0 || !maps.Equal(mate.Scenario.Nodes, p.Scenario.Nodes) {
		return false
	}
	e := pick(m, episodes...)
	p.Faults, p.Scenario.Set = append(p.Faults, mate.Faults...), p.Scenario.Set.With(mate.Scenario.Set)
	return m.insert(p, renamed(mate.Scenario.Steps[e.From:e.To], p.Scenario.Steps))
}

// toggle turns one of the system's variations on or off.
func (m *Mutator) toggle(p *Plan) bool {
	free := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Variations)), func(key string) bool { return m.Base.Set[key] != "" })
	if len(free) == 0 {
		return false
	}
	key, set := pick(m, free...), plan.Settings{}
	maps.Copy(set, p.Scenario.Set)
	if set[key] == "" {
		set[key] = m.Variations[key]
	} else {
		delete(set, key)
	}
	p.Scenario.Set = set
	return true
}

// reload replaces a workload, or else changes the rate. An idle cluster has bugs of its own.
func (m *Mutator) reload(p *Plan) bool {
	sc := p.Scenario
	switch choice := m.Rand.IntN(8); {
	case choice == 0 && m.Base.Rate == nil:
		sc.Rate = new(pick(m, m.partOfRate(10), m.fastRate()))
	case len(m.Workloads) == 0:
		return false
	case choice == 1:
		sc.Workload = []plan.Word{plan.None}
	default:
		kept, added := pick(m, sc.Workload...), pick(m, m.Workloads...)
		if slices.Contains(sc.Workload, added) {
			return false
		}
		sc.Workload = slices.DeleteFunc([]plan.Word{kept, added}, func(w plan.Word) bool { return w == plan.None })
		m.shareRate(sc)
	}
	return true
}
