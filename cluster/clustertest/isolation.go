//go:build linux

package clustertest

import (
	"context"
	"net"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster"
)

func testIsolation(t *testing.T, runtime cluster.Runtime) {
	first, ours := rig(t, runtime, 2)
	second, theirs := rig(t, runtime, 2)
	ours[0].startServer(t)
	theirs[0].startServer(t)

	t.Run("no default route", func(t *testing.T) { wantNoDefaultRoute(t, ours[0]) })

	t.Run("a fault stays in its network", func(t *testing.T) {
		ours[0].setRules(t, cluster.Rule{From: ours[1].Addr(), Action: cluster.Reset})
		wantTCP(t, ours[1], ours[0].at(mainPort), refused)
		wantTCP(t, theirs[1], theirs[0].at(mainPort), answered)
		wantSummary(t, ours, "links: 1 cut, 1 open")
		wantSummary(t, theirs, "links: 0 cut, 2 open")
	})

	t.Run("a client that outlives its cluster reaches nobody", func(t *testing.T) {
		conn, err := first.Dial(t.Context(), ours[0].at(mainPort))
		must(t, err)
		defer discard(conn)
		must(t, roundTrip(conn, patience))
		// Nothing is sent after the end unless the kernel is known to confine it.
		if !confined(t, conn) {
			t.Fatal("a client's socket is neither bound to a device nor in another network namespace")
		}
		must(t, first.Close(context.Background()))
		if roundTrip(conn, moment) == nil {
			t.Error("the connection outlived its network")
		}
		// Where runs share their addresses, the second network's server is a decoy.
		_, err = first.Dial(t.Context(), ours[0].at(mainPort))
		wantCause(t, err, net.ErrClosed)
		wantTCP(t, second, theirs[0].at(mainPort), answered)
	})
}

func wantNoDefaultRoute(t *testing.T, n *node) {
	t.Helper()
	for line := range strings.Lines(n.read(t, "/proc/net/route")) {
		const mask = 7
		if fields := strings.Fields(line); len(fields) > mask && fields[mask] == "00000000" {
			t.Errorf("%s has a default route: %s", n.Name, line)
		}
	}
}

// confined reports whether the kernel keeps a socket off this process's routes.
func confined(t *testing.T, conn net.Conn) (is bool) {
	t.Helper()
	// A gateway's connection has no socket here, and so no port.
	if local, ok := conn.LocalAddr().(*net.TCPAddr); ok && local.Port == 0 {
		return true
	}
	socket, ok := conn.(syscall.Conn)
	if !ok {
		t.Fatalf("a client's connection is a %T, which hides its socket", conn)
	}
	raw, err := socket.SyscallConn()
	must(t, err)
	ordinary, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(ordinary) }()
	must(t, raw.Control(func(fd uintptr) {
		if device, _ := unix.GetsockoptString(int(fd), unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != "" {
			is = true
			return
		}
		is = namespaceOf(t, int(fd)) != namespaceOf(t, ordinary)
	}))
	return is
}

func namespaceOf(t *testing.T, socket int) uint64 {
	t.Helper()
	cookie, err := unix.GetsockoptUint64(socket, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	if err != nil {
		t.Skipf("before Linux 5.14 a socket does not tell its namespace: %v", err)
	}
	return cookie
}
