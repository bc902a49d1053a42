package wire

import (
	"fmt"
	"net/netip"
	"slices"
)

// ProbePort is reserved on every node's own address, for TCP and UDP.
const ProbePort = 7199

// Protocol is a transport protocol.
type Protocol string

// The protocols that a rule can single out.
const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

// Action is what a rule does to a packet.
type Action string

// The actions that cut a link. Where both apply to a packet, it is dropped.
const (
	// Drop discards the packet silently.
	Drop Action = "drop"
	// Reset answers TCP with a reset and UDP with "port unreachable". It lets
	// such answers in, so that a link can be reset from both ends.
	Reset Action = "reset"
)

// Rule acts on packets that arrive at a node from one address.
type Rule struct {
	From netip.Addr
	// Protocol is empty for all protocols.
	Protocol Protocol
	// Ports matches the source or the destination port. Empty means all.
	Ports  []uint16
	Action Action
	Effect
	// ID names the fault that the rule belongs to.
	ID int
}

// Validate returns an error if the rule cannot be applied.
func (r Rule) Validate() error {
	switch {
	case !r.From.Is4():
		return fmt.Errorf("a rule needs an IPv4 source, not %q", r.From)
	case r.Protocol != "" && r.Protocol != TCP && r.Protocol != UDP:
		return fmt.Errorf("unknown protocol %q", r.Protocol)
	case slices.Contains(r.Ports, 0):
		return fmt.Errorf("a rule cannot name port 0")
	case slices.Contains(r.Ports, ProbePort):
		return fmt.Errorf("port %d is reserved for probes", ProbePort)
	}
	return r.validate(r.Action)
}

// Matches reports whether the rule applies to the probe that p is a receipt for.
func (r Rule) Matches(p Probe) bool {
	return r.From == p.Peer &&
		(r.Protocol == "" || r.Protocol == p.Protocol) &&
		(len(r.Ports) == 0 || slices.Contains(r.Ports, p.Port))
}

// Probe is one packet: a UDP datagram or a TCP SYN.
type Probe struct {
	// Peer is the destination to the sender, and the source in a receipt.
	Peer     netip.Addr
	Protocol Protocol
	// Port is the destination port.
	Port uint16
}

// Receipts lists the probes that a node's kernel has seen on either side of its rules.
type Receipts struct {
	Arrived, Passed []Probe
	// Shaped lists those that met a shaping rule on the way.
	Shaped []Probe
}
