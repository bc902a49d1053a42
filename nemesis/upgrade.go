package nemesis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/nemesis/internal/members"

	"github.com/sunder-harness/sunder/nemesis/internal/verbs/flow"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/membership"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Upgrade writes the steps that roll a scenario's cluster to another version.
//
// Deprecated: It is exported for sunder's own packages.
type Upgrade struct {
	To       string
	Rollback systems.Rollback
	// Faults are the --nemesis selectors from which the scenario's steps were generated. They
	// are nil if the scenario has written steps.
	Faults  []plan.Word
	Subject plan.Subject
	Kinds   []plan.Kind
}

// stage is one change of version, and what follows it before the next.
type stage struct {
	verb   string
	change membership.VersionChange
	// takesFaults means that faults may follow the stage, and takesChanges that changes of
	// members may too. Changes are kept out of the other stages because they could replace the
	// last member on the old version before the rollback is tried, and because etcd admits no
	// member during a downgrade.
	takesFaults, takesChanges bool
	faults                    []plan.Step
}

// Steps returns the scenario's steps with those of the upgrade among them. The cluster ends
// on the new version, so that the final checks are about that.
func (u Upgrade) Steps(sc *plan.Scenario) ([]plan.Step, error) {
	voters := sc.Nodes.Count(u.Subject.VotingKinds())
	if u.Faults == nil && len(sc.Steps) > 0 {
		return u.aroundWritten(sc, voters), nil
	}
	stages := u.stages(sc.Version, voters)
	u.spread(sc, stages)
	during, err := u.interruptions(sc, len(stages))
	if err != nil {
		return nil, err
	}
	quietTime := u.Subject.ShortFault
	if len(sc.Steps) == 0 {
		quietTime = max(quietTime, (sc.TimeLimit.Std() / time.Duration(len(stages)+1)).Round(100*time.Millisecond))
	}
	var steps []plan.Step
	for i, st := range stages {
		step := st.step(quietTime)
		if i >= len(during) {
			steps = append(append(steps, step), st.faults...)
			continue
		}
		step.ID, step.Background = plan.Word(fmt.Sprintf("v%d", i+1)), true
		fault := during[i]
		// The fault's delay is shortened, so that it begins while a node is down for its restart.
		fault.When = &plan.Trigger{During: step.ID, Part: "stop", Delay: plan.Duration((fault.When.Delay.Std() / 4).Round(100 * time.Millisecond))}
		steps = append(steps, step, fault, plan.Step{Verb: plan.Wait, Args: &plan.Trigger{After: step.ID}})
		steps = append(steps, st.faults...)
	}
	if len(steps) > plan.MaxSteps {
		return nil, fmt.Errorf("the plan would have over %d steps: lower the time limit", plan.MaxSteps)
	}
	return steps, nil
}

func (st stage) step(quietTime time.Duration) plan.Step {
	return plan.Step{Verb: st.verb, Args: &st.change, When: &plan.Trigger{Views: plan.Settled, Delay: plan.Duration(quietTime)}}
}

func (u Upgrade) up(count int) stage {
	return stage{verb: membership.Upgrade.Verb, change: membership.VersionChange{To: members.Version(u.To), Count: count}}
}

// stages lists the changes of version. They put first a minority and then a majority on the
// new version, and try each rollback that the system supports.
func (u Upgrade) stages(from string, voters int) []stage {
	down := func(count int) stage {
		return stage{verb: membership.Downgrade.Verb, change: membership.VersionChange{To: members.Version(from), Count: count}}
	}
	var stages []stage
	add := func(needed bool, st stage, takesFaults, takesChanges bool) {
		st.takesFaults, st.takesChanges = takesFaults, takesChanges
		if needed {
			stages = append(stages, st)
		}
	}
	canMix, toMajority := voters > 1, min(voters/2+1, voters-1)
	add(canMix, u.up(1), true, false)
	if u.Rollback >= systems.RollbackWhileMixed {
		add(canMix, down(0), false, false)
	} else {
		toMajority--
	}
	add(toMajority > 0, u.up(toMajority), true, true)
	add(true, u.up(0), true, true)
	if u.Rollback == systems.RollbackAlways {
		add(canMix, down(1), true, false)
		add(true, down(0), true, false)
		add(true, u.up(0), true, true)
	}
	return stages
}

// spread distributes the generated episodes (see [plan.Episodes]) over the stages. Those that
// change members, or need such a change, keep their order, since each was drawn for the
// cluster that the previous one left.
func (u Upgrade) spread(sc *plan.Scenario, stages []stage) {
	var (
		changes, others       [][]plan.Step
		forChanges, forOthers []*stage
	)
	for _, e := range plan.Episodes(sc.Steps) {
		episode := sc.Steps[e.From:e.To]
		if slices.ContainsFunc(episode, func(s plan.Step) bool { return u.kindOf(s).Changes }) || !u.fitFounders(sc, episode...) {
			changes = append(changes, episode)
		} else {
			others = append(others, episode)
		}
	}
	for i := range stages {
		if stages[i].takesChanges {
			forChanges = append(forChanges, &stages[i])
		}
		if stages[i].takesFaults {
			forOthers = append(forOthers, &stages[i])
		}
	}
	for i, episode := range others {
		st := forOthers[i%len(forOthers)]
		st.faults = append(st.faults, episode...)
	}
	for i, episode := range changes {
		st := forChanges[i*len(forChanges)/len(changes)]
		st.faults = append(st.faults, episode...)
	}
}

// interruptions draws up to count faults to apply during the upgrade's restarts. Each is a
// lasting fault that changes no member and refers to no other step.
func (u Upgrade) interruptions(sc *plan.Scenario, count int) ([]plan.Step, error) {
	other := *sc
	// Generate a far longer plan than count needs, since most of its steps may be changes of
	// members, which are dropped below.
	other.Seed, other.TimeLimit = new(^*sc.Seed), plan.Duration(10*time.Duration(count)*u.Subject.LongFault)
	steps, err := plan.Generate(&other, u.Faults, u.Subject, u.Kinds)
	var fitting []plan.Step
	for _, e := range plan.Episodes(steps) {
		step := steps[e.From]
		if kind := u.kindOf(step); e.To == e.From+1 && kind.Lasts && !kind.Changes && len(fitting) < count && u.fitFounders(sc, step) {
			step.When = cmp.Or(step.When, &plan.Trigger{})
			fitting = append(fitting, step)
		}
	}
	return fitting, err
}

// fitFounders reports whether steps are valid on the first cluster. A fault that was drawn
// after a change of members may be shaped for a cluster of another size.
func (u Upgrade) fitFounders(sc *plan.Scenario, steps ...plan.Step) bool {
	_, err := plan.Validate(&plan.Scenario{Nodes: sc.Nodes, Steps: steps}, u.Subject, u.Kinds)
	return err == nil
}

// aroundWritten upgrades half of the voters, runs a written scenario's steps on that mixed
// cluster, and then finishes the upgrade. If the scenario sets "boot", its steps are meant for
// the bootstrap, so no node is upgraded before them.
func (u Upgrade) aroundWritten(sc *plan.Scenario, voters int) []plan.Step {
	var steps []plan.Step
	if voters > 1 && len(sc.Boot) == 0 {
		steps = append(steps, u.up(voters/2).step(u.Subject.ShortFault), plan.Step{Verb: plan.Wait, Args: &plan.Trigger{Views: plan.Settled}})
	}
	steps = append(steps, sc.Steps...)
	for i, step := range slices.Clone(steps) {
		if step.Background {
			steps[i].ID = cmp.Or(step.ID, plan.Word(fmt.Sprintf("background%d", i+1)))
			steps = append(steps, plan.Step{Verb: plan.Wait, Args: &plan.Trigger{After: steps[i].ID}})
		}
	}
	return append(steps, flow.HealStep(plan.All), u.up(0).step(u.Subject.ShortFault))
}

func (u Upgrade) kindOf(step plan.Step) plan.Kind {
	return u.Kinds[slices.IndexFunc(u.Kinds, func(k plan.Kind) bool { return k.Verb == step.Verb })]
}
