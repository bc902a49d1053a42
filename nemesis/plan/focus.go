package plan

import "slices"

// ofOneMember reports whether an aim is a role that stands for a single member.
func ofOneMember(aim Targets) bool {
	return len(aim) == 1 && slices.Contains([]string{Leader, Follower, Any}, string(aim[0]))
}

// widen sometimes aims a lasting fault at as many voters as the cluster can
// spare. Nodes that fail together form opinions of each other, which one alone cannot.
func (d *Draft) widen(step Step) Step {
	if d.Voters >= 5 && ofOneMember(step.aim()) && step.takesSeveral() && d.Rand.IntN(3) == 0 {
		step, _ = step.aimedAt(Minority)
	}
	return step
}

// sequel draws a fault for the node that a step has just added or changed. What
// the others remember of that node is fresh, and the likeliest to be wrong. It
// returns nil if no kind of the pool can be aimed there.
func (d *Draft) sequel(change *Step, pool []Kind) []Step {
	for _, i := range d.Rand.Perm(len(pool)) {
		trial := *d
		kind, steps := trial.draw(pool[i : i+1])
		if len(steps) != 1 || trial.Voters != d.Voters || trial.Room != d.Room {
			continue
		}
		*d = trial
		name := change.As
		if name == "" {
			name = d.Name("changed")
		}
		aimed, ok := steps[0].aimedAt(name)
		if aim := steps[0].aim(); ok && (ofOneMember(aim) || aim == nil && kind.Changes) {
			change.As, aimed.When = name, d.gap(kind)
			return []Step{aimed}
		}
	}
	return nil
}

// interrupt half the time lands a lasting fault on the nodes of an episode's recovery, just as
// one of its small steps has ended.
func (d *Draft) interrupt(steps []Step, kind Kind, all []Kind) []Step {
	if d.Rand.IntN(2) == 0 {
		return steps
	}
	i := slices.IndexFunc(steps, func(s Step) bool { return s.Verb == kind.Verb })
	recovery := &steps[i]
	fault := d.sequel(recovery, slices.DeleteFunc(all, func(k Kind) bool { return !k.Lasts || k.Changes }))
	if fault == nil {
		return steps
	}
	recovery.ID, recovery.Background = d.Name("e"), true
	fault[0].When = &Trigger{After: recovery.ID, Part: Pick[Word](d, "rewind", "start"), Delay: d.Between(0, d.ShortFault)}
	return slices.Insert(steps, i+1, fault[0], Step{Verb: Wait, Args: &Trigger{After: recovery.ID}})
}
