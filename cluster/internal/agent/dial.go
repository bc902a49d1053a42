//go:build linux

package agent

import (
	"context"
	"io"
	"net"
	"net/netip"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// serveDial connects to an address and relays bytes until either side hangs up.
func serveDial(conn *wire.Conn, to netip.AddrPort) {
	// The caller sends nothing before the answer, unless it is to hang up.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	spoke := make(chan struct{})
	go func() {
		defer close(spoke)
		if conn.Await() != nil {
			cancel()
		}
	}()
	var dialer net.Dialer
	server, err := dialer.DialContext(ctx, "tcp", to.String())
	answer(conn, wire.None{}, err)
	if err != nil {
		return
	}
	defer discard(server)

	go func() {
		_, _ = io.Copy(conn, server)
		discard(conn)
	}()
	<-spoke
	if _, err := io.Copy(server, conn); err != nil {
		// The server has gone, but the caller's writes must not block.
		_, _ = io.Copy(io.Discard, conn)
	}
}
