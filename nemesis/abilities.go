package nemesis

import (
	"fmt"

	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// What steps may need of a system.
const (
	announcing   plan.Ability = "announce a member before it starts"
	readdressing plan.Ability = "be told a member's new address"
	learning     plan.Ability = "add or promote a learner"
	removing     plan.Ability = "remove a member"
	leaving      plan.Ability = "be asked to leave"
	handingOver  plan.Ability = "hand leadership over"
	electing     plan.Ability = "move leadership"
	choosingIDs  plan.Ability = "change a node's ID apart from its data"
)

type abilities map[plan.Ability]bool

func abilitiesOf(system systems.System, adapter systems.Adapter) abilities {
	conn := adapter.Connect(systems.Endpoint{})
	defer func() { _ = conn.Close() }()
	return abilities{
		announcing:   is[systems.Announcer](conn),
		readdressing: is[systems.Readdresser](conn),
		learning:     system.Learners && is[systems.Promoter](conn),
		removing:     is[systems.Remover](conn),
		leaving:      is[systems.Leaver](conn),
		handingOver:  is[systems.LeaderMover](conn),
		electing:     is[systems.LeaderMover](conn) || len(system.Ports) > 0,
		choosingIDs:  system.NewID != nil,
	}
}

func is[T any](conn systems.Conn) bool {
	_, ok := conn.(T)
	return ok
}

// Subject describes a system to the validator and the generator.
func Subject(system systems.System, adapter systems.Adapter) plan.Subject {
	can := abilitiesOf(system, adapter)
	return plan.Subject{
		System:     system.Name,
		Kinds:      system.Kinds,
		Ports:      system.Ports,
		Version:    servers.Normalize,
		ShortFault: system.Pace.ShortFault,
		LongFault:  system.Pace.LongFault,
		Lacks: func(a plan.Ability) error {
			if can[a] {
				return nil
			}
			return fmt.Errorf("%s cannot %s", system.Name, a)
		},
	}
}
