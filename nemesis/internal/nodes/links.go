package nodes

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
)

// links is the desired state of the network. It is kept by slot, and turned
// into rules by address at each change, so that faults overlap in any order and
// follow a node that moves.
type links struct {
	mu     sync.Mutex
	faults []LinkFault
}

// LinkFault applies one rule to some links. The rule's From is left empty.
type LinkFault struct {
	Links []history.Link
	Rule  cluster.Rule
}

// HitsClients reports whether one of the links comes from the clients.
func (f LinkFault) HitsClients() bool {
	return slices.ContainsFunc(f.Links, func(l history.Link) bool { return l.From == history.Clients })
}

// AddLinkFault applies the fault, and returns what the probe of all links saw.
func (c *Cluster) AddLinkFault(ctx context.Context, f LinkFault) (probe string, _ error) {
	c.links.mu.Lock()
	defer c.links.mu.Unlock()
	c.links.faults = append(c.links.faults, f)
	return c.sendRules(ctx, f.HitsClients())
}

// RemoveLinkFault undoes AddLinkFault.
func (c *Cluster) RemoveLinkFault(ctx context.Context, f LinkFault) (probe string, _ error) {
	c.links.mu.Lock()
	defer c.links.mu.Unlock()
	c.links.faults = slices.DeleteFunc(c.links.faults, func(other LinkFault) bool { return other.Rule.ID == f.Rule.ID })
	return c.sendRules(ctx, f.HitsClients())
}

// Move gives a stopped node another address, to which its link faults follow it.
func (nd *Node) Move(ctx context.Context, addr netip.Addr) (probe string, _ error) {
	c := nd.cluster
	c.links.mu.Lock()
	defer c.links.mu.Unlock()
	if err := nd.SetAddress(ctx, addr); err != nil {
		return "", err
	}
	nd.set(func(st *State) { st.Addr = addr.String() })
	if err := c.publishNames(ctx); err != nil {
		return "", err
	}
	return c.sendRules(ctx, false)
}

// CountPackets adds up the packets that the fault's rules have matched on all nodes.
func (c *Cluster) CountPackets(ctx context.Context, f LinkFault) (sum cluster.Tally, _ error) {
	for _, nd := range c.All {
		tally, err := nd.Tally(ctx, f.Rule.ID)
		if err != nil {
			return sum, err
		}
		sum = sum.Plus(tally)
	}
	return sum, nil
}

// sendRules sends every agent all its rules, and probes every link between nodes. The caller holds the lock.
// Sending the whole state lets faults overlap in any order, and follow a node that moves.
func (c *Cluster) sendRules(ctx context.Context, probeClients bool) (probe string, _ error) {
	var (
		sending errgroup.Group
		agents  []agent.Agent
	)
	for _, nd := range c.All {
		agents = append(agents, nd.Agent)
		sending.Go(func() error { return nd.SetRules(ctx, c.rulesFor(nd)) })
	}
	if err := sending.Wait(); err != nil {
		return "", err
	}
	probe, err := agent.On(c.Network).Confirm(ctx, agents, probeClients)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the step did not take effect: %w", err)
	}
	return probe, err
}

func (c *Cluster) rulesFor(receiver *Node) []cluster.Rule {
	var rules []cluster.Rule
	for _, f := range c.links.faults {
		for _, link := range f.Links {
			if link.To != receiver.Slot {
				continue
			}
			rule := f.Rule
			if link.From == history.Clients {
				rule.From = c.Network.Addresses().Client
			} else {
				rule.From = c.Named(link.From).Addr()
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

// Between lists the links from each node in from to each other node in to.
func Between(from, to List) []history.Link {
	var links []history.Link
	for _, a := range from {
		for _, b := range to.Without(a) {
			links = append(links, history.Link{From: a.Slot, To: b.Slot})
		}
	}
	return links
}

// BothWays is Between in both directions.
func BothWays(a, b List) []history.Link { return append(Between(a, b), Between(b, a)...) }
