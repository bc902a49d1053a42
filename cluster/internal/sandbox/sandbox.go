// Package sandbox is the part of the local and ssh runtimes that runs inside their namespaces.
//
// The controller starts a hub in new user, network and PID namespaces. The hub
// makes a bridge, and starts each node's agent in namespaces below its own:
//
//	controller ── hub (bridge, client address)
//	               ├── node (veth, root file system, hostname) ── servers
//	               └── node ...
//
// The hub is the first process of its PID namespace, so when it exits the kernel
// removes every process, mount and device of the run. The hub also makes the clients'
// sockets, because an unprivileged Go process cannot enter its child's namespaces.
package sandbox

import "net/netip"

// The values of SUNDER_AGENT that this package serves.
const (
	HubRole  = "hub"
	NodeRole = "node"
)

// Where things are on a node.
const (
	NodeDir    = "/sunder/node"
	ProgramDir = "/sunder/bin"
	homeDir    = "/sunder/home"
	tempDir    = "/sunder/tmp"
	// hostDir holds the host's whole tree.
	hostDir = "/sunder/host"
)

// KeptName is the process name of a hub that has been kept and has no controller.
const KeptName = "sunder-kept"

// Layout is all that the hub is told.
type Layout struct {
	// Client is the bridge's own address, with the length of the subnet.
	Client   netip.Prefix
	Nodes    []Node
	Programs []Program
	Keep     bool
	// DataSize, if not 0, limits each node's data directory.
	DataSize int64
	// MTU, if not 0, is that of the nodes' interfaces.
	MTU int
}

// Node is a slot.
type Node struct {
	Name string
	Addr netip.Addr
}

// Program is a file on the host, by its absolute path without links.
type Program struct {
	Name, Path string
}

// A hub inherits its control socket and then each node's stream. A node inherits
// its control socket and its own stream.
const (
	controlDescriptor = 3
	streamDescriptor  = 4
)
