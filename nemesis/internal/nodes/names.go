package nodes

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/dns"
	"github.com/sunder-harness/sunder/systems"
)

// names is the DNS table that the agents were last sent.
type names struct {
	mu   sync.Mutex
	sent cluster.Names
}

// Names returns the DNS table of the nodes as they are now. A name follows its node to a new address.
func (c *Cluster) Names() (table cluster.Names) {
	named, ok := c.Adapter.(systems.Named)
	if !ok {
		return nil
	}
	counts := map[string]int{}
	for _, nd := range c.All {
		st := nd.State()
		counts[st.Kind]++
		id := st.Identity
		// A name that several nodes share, such as their role's, leads only to members.
		if !st.ShouldRun() {
			id.Kind = ""
		}
		for _, name := range named.NamesOf(id, counts[st.Kind]) {
			table = append(table, dns.Record{Name: name, Addr: netip.MustParseAddr(st.Addr)})
		}
	}
	return table
}

// publishNames sends every agent the table, if that has changed. Each agent answers
// its own node's queries, so a link fault never cuts a node off from DNS.
func (c *Cluster) publishNames(ctx context.Context) error {
	c.names.mu.Lock()
	defer c.names.mu.Unlock()
	table := c.Names()
	if slices.Equal(table, c.names.sent) {
		return nil
	}
	var sending errgroup.Group
	for _, nd := range c.All {
		sending.Go(func() error { return nd.SetNames(ctx, table) })
	}
	err := sending.Wait()
	if err == nil {
		c.names.sent = table
	}
	return err
}
