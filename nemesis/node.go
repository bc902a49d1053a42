package nemesis

import (
	"context"
	"errors"
	"net/netip"
	"path"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// standing is a node's place in the cluster, as the harness has arranged it.
type standing int

const (
	spare   standing = iota // holds no member
	member                  // a founder, or announced, or started in order to join
	removed                 // taken out of the cluster
	lost                    // gone for good, but never taken out
	clone                   // runs under another member's name or ID
)

// node is a slot with whatever lives in it.
type node struct {
	agent.Agent
	// slot is its name, and dir the directory that it alone uses.
	slot, dir string
	// first is the identity that the slot was laid out with.
	first history.Identity
	// control lets one start or stop happen at a time.
	control sync.Mutex

	mu    sync.Mutex
	state state
	tails map[string]*crash.Tail
}

type state struct {
	history.Identity
	role     history.Role
	standing standing
	// known is the address that the cluster has for the member.
	known string
	// founder is true while the node has the data that the first cluster began with.
	founder bool
	// enrolled is the member as the roster has it, if it has it.
	enrolled history.Member
	wiped    bool
	// replaces is the dead member whose place the node is taking by starting.
	replaces *history.Identity

	// processes are those of this boot, of which live are still running. Copies of
	// the state share its slices, so a slice is replaced and never changed.
	processes, live []string
	setup           systems.Setup
	conn            systems.Conn
	restarts        int

	// downBy is the step that last took the whole node down, until it starts.
	downBy int
	faults []processFault
	// restartDue is set when a kill or a stop has been healed, until all its processes have started.
	restartDue bool
	// stopAsking is set while the node is expected to answer nothing.
	stopAsking context.CancelFunc
	// askedOf, if set, is the only process to which asked applies.
	askedOf string
	// exitCause is what the log gave as the cause of the last exit that no step asked for.
	exitCause string
	// asked excuses the exits that a step is causing. permit excuses others, until the node has recovered.
	asked, permit permit
	// full excuses them while the disk is full, whatever other steps permit.
	full permit
	// busy keeps symbolic targets off a node in the middle of a change.
	busy bool
	// away is set while a change counts on the other voters for its quorum.
	away bool
	// joining is set from a newcomer's turn to join until it serves.
	joining bool
	// damaged means that the node may be unable to rejoin, and must then be replaced.
	damaged bool
}

func (n *Nemesis) newNode(slot cluster.Slot, kind string) *node {
	nd := &node{slot: slot.Name, dir: slot.Dir, tails: map[string]*crash.Tail{}}
	nd.state.Identity = history.Identity{
		Node: slot.Name, Name: slot.Name, Addr: slot.Addr.String(),
		Version: n.cfg.Scenario.Version, Disk: int(n.disks.Add(1)),
	}
	if kind != "" {
		st := &nd.state
		st.Kind, st.role, st.ID = kind, n.roleOf(kind), n.newID()
		st.standing, st.founder, st.known = member, true, st.Addr
	}
	nd.first = nd.state.Identity
	return nd
}

func (nd *node) get() state {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	return nd.state
}

func (nd *node) set(change func(*state)) {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	change(&nd.state)
}

func (nd *node) dataDir() string { return path.Join(nd.dir, "data") }

func (s state) running() bool { return len(s.live) > 0 }

func (s state) runs(process string) bool { return slices.Contains(s.live, process) }

// whole means that every process is there.
func (s state) whole() bool { return s.running() && len(s.live) == len(s.processes) }

// up means that every process is there and none is paused.
func (s state) up() bool { return s.whole() && len(s.faults) == 0 }

func (s state) voter() bool { return s.standing == member && s.role == history.Voter }

// free means that a symbolic target may pick the node.
func (s state) free() bool { return s.standing == member && s.up() && !s.busy }

func (s state) member() history.Member {
	return history.Member{ID: s.ID, Name: s.Name, Addr: s.Addr, Role: s.role}
}

func (s state) change(action history.Action) *history.Change {
	return &history.Change{Action: action, Node: s.Node, Kind: s.Kind, Member: s.member()}
}

func (n *Nemesis) roleOf(kind string) history.Role {
	if kind == n.cfg.System.Kinds[0] {
		return history.Voter
	}
	return ""
}

// newID returns "" where the system chooses IDs itself.
func (n *Nemesis) newID() string {
	if n.cfg.System.NewID == nil {
		return ""
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	var random [16]byte
	for i := range random {
		random[i] = byte(n.ids.Uint32())
	}
	return n.cfg.System.NewID(random)
}

// newAddress returns an address that no node of the run has had.
func (n *Nemesis) newAddress() (netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.addresses) == 0 {
		return netip.Addr{}, errors.New("the run's network has no unused address left")
	}
	addr := n.addresses[0]
	n.addresses = n.addresses[1:]
	return addr, nil
}

func (n *Nemesis) supervised(nd *node) bool {
	list := n.cfg.Scenario.RestartOnFailure
	return slices.Contains(list, plan.All) || slices.Contains(list, plan.Word(nd.slot))
}

func slotsOf(nodes []*node) []string {
	names := make([]string, len(nodes))
	for i, nd := range nodes {
		names[i] = nd.slot
	}
	return names
}

func without(nodes []*node, others ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(nd *node) bool { return slices.Contains(others, nd) })
}
