package cluster

import (
	"context"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/dns"
)

type (
	// Names is the table from which a run's DNS queries are answered.
	Names = dns.Table
	// DNSFault changes how a node's queries are answered.
	DNSFault = wire.DNSFault
	// DNSAnswer is what a query gets under a DNSFault.
	DNSAnswer = wire.DNSAnswer
)

// The wrong answers.
const (
	Stale    = wire.Stale
	NoAnswer = wire.NoAnswer
	NXDomain = wire.NXDomain
)

// SetNames has the agent answer the node's DNS queries from a table, and from nothing else.
func (n *Node) SetNames(ctx context.Context, names Names) error {
	return tell(ctx, n, wire.SetNames, names)
}

// BeginDNSFault fails unless the node's processes are set to ask the agent.
func (n *Node) BeginDNSFault(ctx context.Context, fault DNSFault) error {
	return tell(ctx, n, wire.BeginDNSFault, fault)
}

// EndDNSFault ends the fault with an ID, if there is one, and returns how many queries it met.
func (n *Node) EndDNSFault(ctx context.Context, id int) (int64, error) {
	return ask(ctx, n, wire.EndDNSFault, id)
}
