package cluster

import (
	"context"
	"io"
	"net"
	"net/netip"

	"go.uber.org/zap"
)

// Runtime makes the places where nodes live.
type Runtime interface {
	// Name is the word after --runtime.
	Name() string
	// Available returns nil if the runtime works on this machine, and otherwise
	// an error that says how to mend it.
	Available(ctx context.Context) error
	// Create makes a private network of idle nodes. After an error nothing is left.
	Create(ctx context.Context, spec Spec) (Network, error)
	// Clean removes what runs whose controller is gone have left, kept runs
	// included, and names each thing that it removed.
	Clean(ctx context.Context) ([]string, error)
}

// Spec describes the nodes of one run.
type Spec struct {
	// Run identifies the run in labels and names: lower-case letters, digits and dashes.
	Run string
	// Nodes names every slot, spares included. A name is also the hostname.
	Nodes []string
	// Programs are made available on every node.
	Programs []Program
	// Image is an existing container image to run the nodes in.
	Image string
	// Containers holds, by name, the slots that have an image of their own in place of Image.
	// They have no Programs.
	Containers map[string]Container
	// OtherUsers means that processes may run as another user than root, which the agent must still be able to trace.
	OtherUsers bool
	// Agent is the path of a Linux build of this program. Empty means this one.
	Agent string
	// DataSize, if not 0, makes DataDir on each node a tmpfs of so many bytes.
	DataSize int64
	// Keep leaves nodes, servers and faults in place until Runtime.Clean.
	Keep bool
	// Progress is told about slow work, such as a pull. It may be nil, as may Log.
	Progress func(string)
	Log      *zap.Logger
}

// Program is an executable on the controller's machine.
type Program struct {
	// Name is its file name on the nodes, unique within a Spec.
	Name string
	Path string
	// Digest is "sha256:" and the hash of its content.
	Digest string
}

// Network is the set of nodes of one run.
type Network interface {
	// Slots returns the nodes in the order of Spec.Nodes.
	Slots() []Slot
	// Addresses describes the network.
	Addresses() Addresses
	// Dial opens a client's TCP connection to a node. No packet of it can leave
	// the run's network, not even after Close.
	Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// Close removes everything, unless the run is kept. It may be called twice.
	Close(ctx context.Context) error
}

// Addresses describes a run's network.
type Addresses struct {
	Subnet netip.Prefix
	// Client is the source address that nodes see on connections from Dial.
	Client netip.Addr
	// Spare lists addresses that no slot starts with, for nodes that move.
	Spare []netip.Addr
}

// Slot is an idle node as a runtime hands it over.
type Slot struct {
	Name string
	Addr netip.Addr
	// Stream leads to the node's agent.
	Stream io.ReadWriteCloser
	// Dir is a directory on the node that it alone uses, and that holds no file.
	Dir string
	// ProgramDir is the directory on the node that holds Spec.Programs.
	ProgramDir string
	// Image is the ID of Spec.Image, if there is one.
	Image string
}
