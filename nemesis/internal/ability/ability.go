// Package ability names what steps may need of a system, and finds out which of
// these an adapter has.
package ability

import (
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// Each is worded to follow "cannot".
const (
	UseNames      plan.Ability = "find its peers by name as it is set up"
	PlainIO       plan.Ability = "do without asynchronous I/O, whose syncs sunder does not see"
	Announce      plan.Ability = "announce a member before it starts"
	Readdress     plan.Ability = "be told a member's new address"
	Learners      plan.Ability = "add or promote a learner"
	Remove        plan.Ability = "remove a member"
	Leave         plan.Ability = "be asked to leave"
	Evict         plan.Ability = "drop a dead member by itself"
	HandOver      plan.Ability = "hand leadership over"
	MoveLeader    plan.Ability = "move leadership"
	NameLeader    plan.Ability = "name a leader"
	WriteKeys     plan.Ability = "write keys"
	Revisions     plan.Ability = "take requests that name revisions"
	ChooseID      plan.Ability = "change a node's ID apart from its data"
	AssumeID      plan.Ability = "start a node as an existing member without that member's data"
	AgreeVersions plan.Ability = "be asked whether it is ready for a version"
	Prune         plan.Ability = "prune a member"
	KeepOldMember plan.Ability = "add a node while the member that it was is still listed"
	Adjust        plan.Ability = "give a setting to one start of one node"
	Force         plan.Ability = "be forced into a new cluster"
	ForceSeveral  plan.Ability = "begin a forced cluster with several survivors"
	Restore       plan.Ability = "be backed up and restored"
	ShutOut       plan.Ability = "keep a removed member out"
	Rename        plan.Ability = "recognize a member under a new name, as it has no member IDs"
)

// Set holds the abilities of one system.
type Set map[plan.Ability]bool

// Of finds the abilities from the interfaces that the adapter's connections implement.
func Of(system systems.System, adapter systems.Adapter) Set {
	conn := adapter.Connect(systems.Endpoint{})
	defer func() { _ = conn.Close() }()
	namer, maybeLeaderless := adapter.(systems.LeaderNamer)
	named, hasNames := adapter.(systems.Named)
	_, adjustable := adapter.(systems.Adjustable)
	// Only a system file can describe members that have no IDs.
	file, described := adapter.(interface{ HasIDs() bool })
	// Keys are how a recovery is checked.
	hasKeys := workloads.Has[workloads.Register](conn)
	restores := workloads.Has[systems.Restorer](conn) || workloads.Has[systems.Unpacker](conn)
	return Set{
		UseNames:      hasNames && len(named.NamesOf(history.Identity{Node: "n1", Name: "n1"}, 1)) > 0,
		PlainIO:       !system.NeedsAIO,
		NameLeader:    !maybeLeaderless || namer.NamesLeader(),
		Announce:      workloads.Has[systems.Announcer](conn),
		Readdress:     workloads.Has[systems.Readdresser](conn),
		Learners:      system.Learners && workloads.Has[systems.Promoter](conn),
		Remove:        !system.Fixed && workloads.Has[systems.Remover](conn),
		Leave:         workloads.Has[systems.Leaver](conn),
		Evict:         adapter.Rules().EvictsUnreachable,
		HandOver:      workloads.Has[systems.LeaderMover](conn),
		MoveLeader:    workloads.Has[systems.LeaderMover](conn) || len(system.Ports) > 0,
		plan.Growing:  !system.Fixed,
		ChooseID:      system.NewID != nil,
		AssumeID:      !system.DrawsID,
		WriteKeys:     hasKeys,
		Revisions:     workloads.Has[workloads.Store](conn),
		AgreeVersions: workloads.Has[systems.Versioner](conn),
		Prune:         !system.Fixed && workloads.Has[systems.Pruner](conn),
		KeepOldMember: !workloads.Has[systems.Announcer](conn),
		Adjust:        adjustable,
		Force:         hasKeys && workloads.Has[systems.Forcer](conn) && workloads.Has[systems.LocalReader](conn),
		ForceSeveral:  system.ForcesSeveral,
		Restore:       hasKeys && workloads.Has[systems.BackupTaker](conn) && restores,
		ShutOut:       !system.RemovedMayReturn,
		Rename:        !described || file.HasIDs(),
	}
}
