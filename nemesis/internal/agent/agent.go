// Package agent is what the nemesis needs of the agents on its nodes. With
// another implementation, every step can run in a test that has no cluster.
package agent

import (
	"context"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// Agent acts on one node. [cluster.Node] is the real one, and documents the methods.
type Agent interface {
	Start(ctx context.Context, p cluster.Process) error
	Run(ctx context.Context, p cluster.Process) (cluster.Output, error)
	Signal(ctx context.Context, process string, sig cluster.Signal) error
	State(ctx context.Context, process string) (cluster.State, error)
	Watch(ctx context.Context, pattern string) error
	BeginCycle(ctx context.Context, cycle cluster.Cycle) error
	EndCycle(ctx context.Context, id int) (cluster.Freezes, error)

	Arm(ctx context.Context, b cluster.Breakpoint) (string, error)
	AwaitStage(ctx context.Context, id int, stage cluster.Stage) (cluster.Progress, error)
	Disarm(ctx context.Context, id int) (cluster.Progress, error)
	BeginCoverage(ctx context.Context, c cluster.Coverage) (int, error)
	EndCoverage(ctx context.Context, id int) ([]string, error)

	WriteFile(ctx context.Context, path string, data []byte, mode fs.FileMode) error
	ReadFile(ctx context.Context, path string) ([]byte, error)
	RemoveAll(ctx context.Context, path string) error
	Archive(ctx context.Context, dir string, w io.Writer) error
	Extract(ctx context.Context, dir string, r io.Reader) error
	Inflict(ctx context.Context, damage cluster.Damage) ([]cluster.Wound, error)
	FillDisk(ctx context.Context) (int64, error)
	FreeDisk(ctx context.Context) error
	TrackDisk(ctx context.Context, writeBack time.Duration) error
	CutPower(ctx context.Context, cut cluster.PowerCut) (cluster.Loss, error)
	BeginSyncFault(ctx context.Context, fault cluster.SyncFault) error
	CountSyncs(ctx context.Context, id int) (int, error)
	EndSyncFault(ctx context.Context, id int) error

	SetMachineID(ctx context.Context, id string) error
	SetSkew(ctx context.Context, skew cluster.Skew) (time.Duration, error)

	Addr() netip.Addr
	SetAddress(ctx context.Context, addr netip.Addr) error
	SetRules(ctx context.Context, rules []cluster.Rule) error
	Tally(ctx context.Context, id int) (cluster.Tally, error)
	Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	SetNames(ctx context.Context, names cluster.Names) error
	BeginDNSFault(ctx context.Context, fault cluster.DNSFault) error
	EndDNSFault(ctx context.Context, id int) (int64, error)

	Close() error
}

// Network reaches the agents of a run, and probes the links between them.
type Network interface {
	Connect(ctx context.Context, slot cluster.Slot, keep bool, hooks cluster.Hooks) (Agent, error)
	// Confirm checks that the links among the agents follow their rules, and
	// those from the clients too if asked. It returns what it saw.
	Confirm(ctx context.Context, agents []Agent, clients bool) (string, error)
}

// On returns the way to a network's agents. A fake network brings its own.
func On(network cluster.Network) Network {
	if own, ok := network.(Network); ok {
		return own
	}
	return streams{network}
}

// streams reaches each agent over the stream of its slot.
type streams struct{ network cluster.Network }

func (streams) Connect(ctx context.Context, slot cluster.Slot, keep bool, hooks cluster.Hooks) (Agent, error) {
	node, err := cluster.Connect(ctx, slot, keep, hooks)
	if err != nil {
		return nil, err
	}
	return node, nil
}

func (s streams) Confirm(ctx context.Context, agents []Agent, clients bool) (string, error) {
	nodes := make([]*cluster.Node, len(agents))
	for i, a := range agents {
		nodes[i] = Node(a)
	}
	summary, err := cluster.Confirm(ctx, nodes)
	if err != nil || !clients {
		return summary, err
	}
	return cluster.ConfirmClient(ctx, s.network, nodes)
}

// Node returns a real agent as the type that sunder's users know, and nil for any other.
func Node(a Agent) *cluster.Node {
	node, _ := a.(*cluster.Node)
	return node
}
