// Package confine runs a program on the controller so that its TCP connections go
// through a run's Dial, its DNS queries are answered by the run, and nothing else
// that it sends reaches a network.
//
// The program gets a network namespace of its own, in which every address is local.
// That takes a user namespace with capabilities, which Ubuntu 24.04 does not give a user.
// There a seccomp filter stops each call that names an address, and this process
// connects the program's socket to a listener on loopback instead. Both ways keep a
// client library from straying; neither is a sandbox for a hostile program.
package confine

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"

	"github.com/sunder-harness/sunder/internal/dns"
)

// Routes are all that a program can reach.
type Routes struct {
	// Ports are those that it may connect to, through Dial.
	Ports []uint16
	Dial  func(context.Context, netip.AddrPort) (net.Conn, error)
	// Answer answers a DNS query.
	Answer func(query []byte) []byte
}

// carrier serves one program's routes until its context ends.
type carrier struct {
	Routes
	ctx   context.Context
	tasks sync.WaitGroup
}

// relay carries each connection to the address that the program asked for.
func (c *carrier) relay(l net.Listener, destination func(net.Conn) netip.AddrPort) {
	context.AfterFunc(c.ctx, func() { discard(l) })
	c.tasks.Go(func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			c.tasks.Go(func() { carry(c.ctx, near.(*net.TCPConn), destination(near), c.Dial) })
		}
	})
}

func (c *carrier) resolve(queries net.PacketConn) {
	context.AfterFunc(c.ctx, func() { discard(queries) })
	c.tasks.Go(func() { dns.Serve(queries, c.Answer) })
}

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }
