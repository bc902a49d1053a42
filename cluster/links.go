package cluster

import (
	"context"
	"net/netip"
	"slices"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// ProbePort is reserved on every node's own address, for TCP and UDP, and no rule may name it.
// A TCP connection to it is answered with the node's name.
const ProbePort = wire.ProbePort

type (
	// Rule acts on packets that arrive at a node from one address.
	Rule = wire.Rule
	// Protocol is a transport protocol. In a Rule, empty means all.
	Protocol = wire.Protocol
	// Action is what a rule does to a packet.
	Action = wire.Action
	// Effect holds the measures of an action that shapes a link.
	Effect = wire.Effect
	// Tally counts what rules did.
	Tally = wire.Tally
)

// The protocols that a rule can single out.
const (
	TCP = wire.TCP
	UDP = wire.UDP
)

// The actions that cut a link. Where both apply to a packet, it is dropped.
const (
	// Drop discards the packet silently.
	Drop = wire.Drop
	// Reset answers TCP with a reset and UDP with "port unreachable", so each end
	// of a connection fails as soon as it sends anything.
	Reset = wire.Reset
)

// The actions that shape a link. A packet meets them in the order of their
// rules, and then meets the cuts.
const (
	// Delay holds each packet for Effect.Delay, give or take Effect.Jitter, and keeps their order.
	Delay = wire.Delay
	// Lose drops each packet with Effect.Chance.
	Lose = wire.Lose
	// Duplicate delivers each packet twice with Effect.Chance.
	Duplicate = wire.Duplicate
	// Reorder holds each packet for Effect.Delay with Effect.Chance, so that others overtake it.
	Reorder = wire.Reorder
	// Throttle passes Effect.Rate from each source, and drops what would wait longer than Effect.Delay.
	Throttle = wire.Throttle
	// Flap drops all packets for Effect.Down, passes them for Effect.Up, and so on.
	Flap = wire.Flap
	// Hold keeps packets until its rule is taken away.
	Hold = wire.Hold
)

// Tally returns what the node's rules with an ID have done, even if they are gone.
func (n *Node) Tally(ctx context.Context, id int) (Tally, error) {
	return ask(ctx, n, wire.ReadTally, id)
}

// Addr returns the node's present address.
func (n *Node) Addr() netip.Addr { return *n.addr.Load() }

// SetAddress moves the node to another address of its subnet, which no other
// node may hold, and announces the move. Other nodes' rules still name the old one.
func (n *Node) SetAddress(ctx context.Context, addr netip.Addr) error {
	n.links.Lock()
	defer n.links.Unlock()
	if err := tell(ctx, n, wire.SetAddress, addr); err != nil {
		return err
	}
	n.addr.Store(&addr)
	return nil
}

// SetRules replaces all the node's rules in one atomic step. What a node sends
// to itself is never touched. Packets that wait under a rule that has gone are
// let go at once.
func (n *Node) SetRules(ctx context.Context, rules []Rule) error {
	n.links.Lock()
	defer n.links.Unlock()
	if err := tell(ctx, n, wire.SetRules, rules); err != nil {
		return err
	}
	n.rules = slices.Clone(rules)
	for i, rule := range rules {
		n.rules[i].Ports = slices.Clone(rule.Ports)
		n.ports = append(n.ports, rule.Ports...)
	}
	slices.Sort(n.ports)
	n.ports = slices.Compact(n.ports)
	return nil
}
