package nodes

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/systems"
)

// Membership is a node's place in the cluster, as the steps have arranged it.
type Membership int

// A node is in one of these.
const (
	Spare   Membership = iota // holds no member
	Member                    // a founder, or announced, or started in order to join
	Removed                   // taken out of the cluster
	Lost                      // stopped for good, but never removed from the cluster
	Clone                     // runs under another member's name or ID
)

// Node is a slot with whatever runs in it.
type Node struct {
	agent.Agent
	// Slot is the slot's name, and Dir the directory that it alone uses.
	Slot, Dir string

	cluster *Cluster
	// control lets one start or stop happen at a time.
	control sync.Mutex

	mu    sync.Mutex
	state State
	tails map[string]*crash.Tail
}

// State is a node at one moment. Copies share its slices, so a slice is replaced and never changed.
type State struct {
	history.Identity
	// Role is set for the members of the main group.
	Role       history.Role
	Membership Membership
	// KnownAddr is the address that the cluster has for the member, which may have moved since.
	KnownAddr string
	// Founder is true while the node has the data that the first cluster began with.
	Founder bool
	// Wiped is true from the deletion of its data until it starts, or is given a copy.
	Wiped bool
	// Replaces is the dead member whose place the node is taking by starting.
	Replaces *history.Identity
	// Busy is set during a change of members, and keeps symbolic targets from choosing the node.
	Busy bool
	// Away is set while a change may have the node down, so that quorum checks do not count its vote.
	Away bool
	// Joining is set from a newcomer's turn to join until it serves.
	Joining bool
	// Damaged means that the node may be unable to rejoin, and must then be replaced.
	Damaged bool
	// OldVoters is set while the node has the data of a cluster that a recovery has superseded.
	// It is how many voters that cluster had.
	OldVoters int

	// Processes are those of this boot, and Setup is how they were started.
	Processes []string
	Setup     systems.Setup
	// Conn is a connection to the server that link faults do not affect. It is nil while no process runs.
	Conn systems.Conn
	// DownBy is the ID of the step that took the whole node down. It is 0 again once the node starts.
	DownBy int
	// Halted is set from a Halt until the next start.
	Halted bool
	// RestartDue is set when a kill or a stop has been healed, until all its processes have started.
	RestartDue bool
	// ExitCause is what the log gave as the cause of the last exit that no step asked for.
	ExitCause string

	// onRoster is the member as the steps last claimed it, or zero if none has.
	onRoster history.Member
	live     []string
	faults   []ProcessFault
	restarts int
	// nextSet holds the settings for the next start alone, and adjusted means that this boot had some.
	nextSet  []systems.KeyValue
	adjusted bool
	// forced is passed on as Launch.Forced, and forcedAt is the time of the last start that had it.
	forced   bool
	forcedAt time.Duration
	// endSilence stops the probe that expects no answer from the node.
	endSilence context.CancelFunc

	// stopping permits the exits that a step is causing. If stoppingOnly is set, it covers
	// only that process.
	stopping     permit
	stoppingOnly string
	// permit excuses other exits, until the node has recovered.
	permit permit
	// faultPermits each permit exits for as long as one fault lasts, and other steps do not replace them.
	faultPermits []permit
}

// newNode makes a founder if the slot has a kind, and otherwise a spare.
func (c *Cluster) newNode(slot cluster.Slot, kind string) *Node {
	nd := &Node{cluster: c, Slot: slot.Name, Dir: slot.Dir, tails: map[string]*crash.Tail{}}
	st := &nd.state
	st.Identity = history.Identity{
		Node: slot.Name, Name: slot.Name, Addr: slot.Addr.String(),
		Version: c.Scenario.Version, Disk: int(c.disks.Add(1)),
	}
	if kind != "" {
		st.Kind, st.Role, st.ID = kind, c.roleOf(kind), c.newID()
		st.Membership, st.Founder, st.KnownAddr = Member, true, st.Addr
		c.first = append(c.first, st.Identity)
	}
	return nd
}

// State returns a copy of the node's state.
func (nd *Node) State() State {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	return nd.state
}

func (nd *Node) set(change func(*State)) {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	change(&nd.state)
}

// DataDir is the directory that survives restarts.
func (nd *Node) DataDir() string { return path.Join(nd.Dir, "data") }

// ConfigDir is the directory of the files that sunder writes for the server.
func (nd *Node) ConfigDir() string { return path.Join(nd.Dir, "config") }

// Running means that at least one process is there.
func (s State) Running() bool { return len(s.live) > 0 }

// Runs reports whether the process is there, paused or not.
func (s State) Runs(process string) bool { return slices.Contains(s.live, process) }

// Complete means that every process is there.
func (s State) Complete() bool { return s.Running() && len(s.live) == len(s.Processes) }

// Up means that every process is there and none is paused.
func (s State) Up() bool { return s.Complete() && len(s.faults) == 0 }

// IsMember means that the node belongs to the cluster, whether or not it runs.
func (s State) IsMember() bool { return s.Membership == Member }

// MemberUp means that the node is a member, and up.
func (s State) MemberUp() bool { return s.IsMember() && s.Up() }

// ShouldRun means that the node is a member or a clone, which a heal starts again.
func (s State) ShouldRun() bool { return s.IsMember() || s.Membership == Clone }

// Voter means that the node votes in the main group.
func (s State) Voter() bool { return s.IsMember() && s.Role == history.Voter }

// Free means that a symbolic target may pick the node.
func (s State) Free() bool { return s.MemberUp() && !s.Busy }

// HasData means that the node has run on the data that it has now.
func (s State) HasData() bool { return s.Boot > 0 && !s.Wiped }

// OnRoster reports whether a step has claimed that the member is there.
func (s State) OnRoster() bool { return s.onRoster.Name != "" }

// Member is the node as a list of members would have it.
func (s State) Member() history.Member {
	return history.Member{ID: s.ID, Name: s.Name, Addr: s.Addr, Role: s.Role}
}

// Change returns the claim that the action has been done to this member.
func (s State) Change(action history.Action) *history.Change {
	return &history.Change{Action: action, Node: s.Node, Kind: s.Kind, Member: s.Member()}
}

// AddressChange claims the new address, and nothing about the name or the role.
func (s State) AddressChange() *history.Change {
	change := s.Change(history.Update)
	change.Member.Name, change.Member.Role = s.onRoster.Name, ""
	return change
}
