package etcd

import (
	"cmp"
	"net/netip"

	"github.com/sunder-harness/sunder/cluster"
)

// names is empty unless the peers go by name.
func (c *conn) names() cluster.Names {
	if c.endpoint.Names == nil {
		return nil
	}
	return c.endpoint.Names()
}

// peerURL returns the URL by which the others are to reach the node at an address.
func (c *conn) peerURL(addr string) string {
	parsed, _ := netip.ParseAddr(addr) // what is no address has no name
	return c.url(cmp.Or(c.names().NameOf(parsed), addr), peerPort)
}

// addressOf returns where the host of a peer URL leads. A member that goes by
// name is then listed at its new address as soon as it moves, with no update.
func (c *conn) addressOf(host string) string {
	if addrs := c.names().Lookup(host); len(addrs) > 0 {
		return addrs[0].String()
	}
	return host
}
