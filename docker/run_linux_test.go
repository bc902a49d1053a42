package docker

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster"
)

func TestDialIsConfinedToTheBridge(t *testing.T) {
	engine(t)
	idle := compile(t, t.TempDir(), "idle", "int pause(void); int main(void) { return pause(); }")
	r := create(t, cluster.Spec{Programs: []cluster.Program{{Name: "idle", Path: idle}}})
	server := netip.AddrPortFrom(r.Slots()[0].Addr, 8000)
	node := firstNode(t, r)
	must(t, node.Start(t.Context(), cluster.Process{Name: "idle", Path: "idle", Listen: server.Port()}))

	conn, err := r.Dial(t.Context(), server)
	must(t, err)
	raw, err := conn.(*net.TCPConn).SyscallConn()
	must(t, err)
	must(t, raw.Control(func(socket uintptr) {
		if device, err := unix.GetsockoptString(int(socket), unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != r.bridge() {
			t.Errorf("the socket is bound to %q, %v", device, err)
		}
	}))
	must(t, conn.Close())

	bystander, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = bystander.Close() }()
	_, err = r.Dial(t.Context(), netip.MustParseAddrPort(bystander.Addr().String()))
	wantError(t, err, "not a node's address")

	must(t, errors.Join(node.Close(), r.Close(t.Context())))
	if _, err := r.Dial(t.Context(), server); !errors.Is(err, net.ErrClosed) {
		t.Errorf("dialling after Close gave %v", err)
	}
}
