package confine

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
)

// carry joins one of the program's connections to one that dial opens.
func carry(ctx context.Context, near *net.TCPConn, to netip.AddrPort, dial func(context.Context, netip.AddrPort) (net.Conn, error)) {
	ctx, hangUp := context.WithCancel(ctx)
	var both sync.WaitGroup
	defer both.Wait()
	defer hangUp()
	context.AfterFunc(ctx, func() { discard(near) })

	// The program's connect has already succeeded, so it may send and give up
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
	far, err := dial(ctx, to)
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
