package driver

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
)

// relay carries each of the driver's connections to the address that it asked for.
func relay(ctx context.Context, l net.Listener, dial func(context.Context, netip.AddrPort) (net.Conn, error)) {
	var conns sync.WaitGroup
	defer conns.Wait()
	context.AfterFunc(ctx, func() { discard(l) })
	for {
		near, err := l.Accept()
		if err != nil {
			return
		}
		conns.Go(func() { carry(ctx, near.(*net.TCPConn), dial) })
	}
}

func carry(ctx context.Context, near *net.TCPConn, dial func(context.Context, netip.AddrPort) (net.Conn, error)) {
	ctx, hangUp := context.WithCancel(ctx)
	var both sync.WaitGroup
	defer both.Wait()
	defer hangUp()
	context.AfterFunc(ctx, func() { discard(near) })

	// The driver's connect has already succeeded, so it may send and give up
	// while the real one still hangs in a partition. That must end the attempt.
	sent := make(chan []byte, 16)
	both.Go(func() {
		defer close(sent)
		defer hangUp()
		for buffer := make([]byte, 32<<10); ; {
			n, err := near.Read(buffer)
			if err != nil {
				return
			}
			select {
			case sent <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				return
			}
		}
	})
	to := near.LocalAddr().(*net.TCPAddr).AddrPort()
	far, err := dial(ctx, netip.AddrPortFrom(to.Addr().Unmap(), to.Port()))
	if err != nil {
		// A reset is the nearest thing to a refusal that is left.
		_ = near.SetLinger(0)
		return
	}
	context.AfterFunc(ctx, func() { discard(far) })
	both.Go(func() {
		for data := range sent {
			if _, err := far.Write(data); err != nil {
				return
			}
		}
	})
	_, _ = io.Copy(near, far) // either end learns of an error by the close
}
