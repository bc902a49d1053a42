package sandbox

import (
	"net/netip"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// HostRole is the role of the process that the ssh runtime starts on each host.
// It starts a hub there, and joins that hub's bridge to those of the other hosts.
//
// It prints HostBanner, and then multiplexes its standard input and output. The
// controller opens a stream and sends Orders, and opens one more for each node.
// The host answers when its nodes are ready. It is then sent wire.None, and
// answers again when it has reached every peer.
const HostRole = "host"

// HostBanner is a line that ends whatever a login script has printed.
const HostBanner = "sunder: the host is listening\n"

// Orders is all that a host is told.
type Orders struct {
	// Hello has only the protocol's number and the controller's version.
	Hello  wire.Hello
	Layout Layout
	// VNI tells the run's VXLAN packets from other runs', and Port is their UDP port.
	VNI   int
	Port  uint16
	Peers []Peer
}

// Peer is another host of the run.
type Peer struct {
	Name string
	// Outer is the host's own address.
	Outer netip.Addr
	// Layout says which of the run's addresses start out there.
	Layout Layout
}
