//go:build linux

package local

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Dial connects a socket that the hub made. Such a socket belongs to the run's
// network for good, so nothing that it sends can take one of the host's routes.
func (n *network) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	within, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.open, cancel)()
	conn, err := n.dial(within, to)
	switch {
	case err == nil:
		return conn, nil
	case n.open.Err() != nil:
		err = net.ErrClosed
	case ctx.Err() != nil:
		err = ctx.Err()
	}
	return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: err}
}

func (n *network) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if !to.Addr().Unmap().Is4() {
		return nil, unix.EAFNOSUPPORT
	}
	socket, err := n.socket(ctx)
	if err != nil {
		return nil, err
	}
	defer discard(socket)
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })()
	if err := connect(socket, to); err != nil {
		return nil, err
	}
	return net.FileConn(socket)
}

func (n *network) socket(ctx context.Context) (*os.File, error) {
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
		return n.hub.control.Socket(ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// connect waits in the runtime's poller. Each further connect call tells how the first is doing.
func connect(socket *os.File, to netip.AddrPort) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var outcome error
	err = raw.Write(func(fd uintptr) (done bool) {
		outcome = unix.Connect(int(fd), &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())})
		return !errors.Is(outcome, unix.EINPROGRESS) && !errors.Is(outcome, unix.EALREADY) && !errors.Is(outcome, unix.EINTR)
	})
	if err != nil || errors.Is(outcome, unix.EISCONN) {
		return err
	}
	return os.NewSyscallError("connect", outcome)
}
