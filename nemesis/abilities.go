package nemesis

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
	"github.com/sunder-harness/sunder/workloads"
)

// What steps may need of a system.
const (
	announcing   plan.Ability = "announce a member before it starts"
	readdressing plan.Ability = "be told a member's new address"
	learning     plan.Ability = "add or promote a learner"
	removing     plan.Ability = "remove a member"
	leaving      plan.Ability = "be asked to leave"
	evicting     plan.Ability = "drop a dead member by itself"
	handingOver  plan.Ability = "hand leadership over"
	electing     plan.Ability = "move leadership"
	leading      plan.Ability = "name a leader"
	writing      plan.Ability = "write keys"
	storing      plan.Ability = "take requests that name revisions"
	choosingIDs  plan.Ability = "change a node's ID apart from its data"
)

type abilities map[plan.Ability]bool

func abilitiesOf(system systems.System, adapter systems.Adapter) abilities {
	conn := adapter.Connect(systems.Endpoint{})
	defer func() { _ = conn.Close() }()
	namer, maybeLeaderless := adapter.(systems.LeaderNamer)
	return abilities{
		leading:      !maybeLeaderless || namer.NamesLeader(),
		announcing:   is[systems.Announcer](conn),
		readdressing: is[systems.Readdresser](conn),
		learning:     system.Learners && is[systems.Promoter](conn),
		removing:     !system.Fixed && is[systems.Remover](conn),
		leaving:      is[systems.Leaver](conn),
		evicting:     adapter.Rules().EvictsUnreachable,
		handingOver:  is[systems.LeaderMover](conn),
		electing:     is[systems.LeaderMover](conn) || len(system.Ports) > 0,
		plan.Growing: !system.Fixed,
		choosingIDs:  system.NewID != nil,
		writing:      is[workloads.Register](conn),
		storing:      is[workloads.Store](conn),
	}
}

func is[T any](conn systems.Conn) bool { return workloads.Has[T](conn) }

// joinsInTurn reports whether the node must not join while another one does.
func (n *Nemesis) joinsInTurn(nd *node) bool {
	serializer, ok := n.cfg.Adapter.(systems.Serializer)
	return ok && serializer.JoinsInTurn(nd.get().Version)
}

// Subject describes a system to the validator and the generator, on a runtime that can do everything.
func Subject(system systems.System, adapter systems.Adapter) plan.Subject {
	can := abilitiesOf(system, adapter)
	processes := system.Processes
	if processes == nil {
		for _, p := range system.Programs {
			processes = append(processes, p.Name)
		}
	}
	return plan.Subject{
		System:     system.Name,
		Kinds:      system.Kinds,
		Ports:      system.Ports,
		Processes:  processes,
		Version:    servers.Normalize,
		ShortFault: system.Pace.ShortFault,
		LongFault:  system.Pace.LongFault,
		Lacks: func(a plan.Ability) error {
			if can[a] || isFeature(a) {
				return nil
			}
			return fmt.Errorf("%s cannot %s", system.Name, a)
		},
	}
}

// OnRuntime narrows a subject to a runtime, which is asked only about the
// features that a plan needs or may draw.
func OnRuntime(subject plan.Subject, lacks func(cluster.Feature) error) plan.Subject {
	system := subject.Lacks
	subject.Lacks = func(a plan.Ability) error {
		if isFeature(a) {
			return lacks(cluster.Feature(a))
		}
		return system(a)
	}
	return subject
}

func isFeature(a plan.Ability) bool { return slices.Contains(cluster.Features(), cluster.Feature(a)) }
