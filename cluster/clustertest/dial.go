//go:build linux

package clustertest

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

func testDial(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 1)
	n, ctx := nodes[0], t.Context()
	n.startServer(t)
	open := func(t *testing.T, from dialer) net.Conn {
		t.Helper()
		conn, err := from.Dial(ctx, n.at(mainPort))
		must(t, err)
		t.Cleanup(func() { discard(conn) })
		return conn
	}

	for name, from := range map[string]dialer{"client": network, "agent": n} {
		t.Run(name, func(t *testing.T) {
			wantTCP(t, from, n.at(closedPort), refused)
			conn := open(t, from)
			equal(t, "the remote address", conn.RemoteAddr().String(), n.at(mainPort).String())

			must(t, conn.SetReadDeadline(time.Now().Add(time.Millisecond)))
			_, err := conn.Read(make([]byte, 1))
			equal(t, "a read past its deadline", outcomeOf(err), silent)
			must(t, conn.SetDeadline(time.Now().Add(patience)))

			sent, got := make([]byte, 4<<20), make([]byte, 4<<20)
			_, _ = rand.Read(sent)
			go func() { _, _ = conn.Write(sent) }()
			_, err = io.ReadFull(conn, got)
			must(t, err)
			equal(t, "the echo is intact", bytes.Equal(got, sent), true)

			time.AfterFunc(time.Millisecond, func() { discard(conn) })
			_, err = conn.Read(got)
			wantCause(t, err, net.ErrClosed)
		})
	}

	t.Run("the agent gets through a full cut", func(t *testing.T) {
		loopback := netip.MustParseAddr("127.0.0.1")
		n.setRules(t,
			cluster.Rule{From: network.Addresses().Client, Action: cluster.Drop},
			cluster.Rule{From: n.Addr(), Action: cluster.Drop},
			cluster.Rule{From: loopback, Action: cluster.Drop})
		wantTCP(t, network, n.at(mainPort), silent)
		wantTCP(t, n, n.at(mainPort), answered)
		wantTCP(t, n, netip.AddrPortFrom(loopback, mainPort), answered)
	})

	t.Run("the server's end is passed on", func(t *testing.T) {
		conn := open(t, n)
		must(t, roundTrip(conn, patience))
		must(t, n.Signal(ctx, "server", cluster.Kill))
		_, err := conn.Read(make([]byte, 1))
		wantCause(t, err, io.EOF)
	})
}
