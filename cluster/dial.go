package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"

	"github.com/hashicorp/yamux"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Dial has the agent open a TCP connection from inside the node, and carries it
// over the stream. To the node's own address or its loopback, no link fault can
// touch it; to another node it fares like any of this node's connections. The
// error for a refused connection wraps syscall.ECONNREFUSED.
func (n *Node) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	conn, err := upgrade(ctx, n, wire.Dial, to)
	if err != nil {
		return nil, err
	}
	return &tunnel{Conn: conn, from: netip.AddrPortFrom(n.Addr(), 0), to: to}, nil
}

// tunnel gives a multiplexed stream the manners of a TCP connection.
type tunnel struct {
	*wire.Conn
	from, to netip.AddrPort
	closed   atomic.Bool
}

func (t *tunnel) Read(p []byte) (int, error) {
	if t.closed.Load() {
		return 0, net.ErrClosed
	}
	n, err := t.Conn.Read(p)
	return n, t.translate(err)
}

func (t *tunnel) Write(p []byte) (int, error) {
	n, err := t.Conn.Write(p)
	return n, t.translate(err)
}

func (t *tunnel) translate(err error) error {
	switch {
	case err != nil && t.closed.Load():
		return net.ErrClosed
	case errors.Is(err, yamux.ErrTimeout):
		return os.ErrDeadlineExceeded
	}
	return err
}

func (t *tunnel) Close() error {
	t.closed.Store(true)
	t.Abort()
	return nil
}

func (t *tunnel) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(t.from) }
func (t *tunnel) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(t.to) }
