//go:build linux

package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// sendTimeout bounds a round of datagrams, which wait for room if a peer does not answer ARP.
const sendTimeout = time.Second

// prober owns the probe port. Probes come from that port, which is how the
// receiver's firewall knows them.
type prober struct {
	udp *net.UDPConn
}

// newProber also answers TCP connections to the probe port with the node's name.
func newProber(name string) (*prober, error) {
	udp, err := net.ListenUDP("udp4", &net.UDPAddr{Port: wire.ProbePort})
	if err != nil {
		return nil, err
	}
	socket, err := boundSocket(wire.ProbePort, unix.SO_REUSEPORT)
	if err != nil {
		return nil, err
	}
	defer discard(socket)
	if err := unix.Listen(int(socket.Fd()), unix.SOMAXCONN); err != nil {
		return nil, fmt.Errorf("listen on port %d: %w", wire.ProbePort, err)
	}
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				// Out of descriptors, for now.
				time.Sleep(tick)
				continue
			}
			fmt.Fprintln(conn, name)
			discard(conn)
		}
	}()
	return &prober{udp: udp}, nil
}

// send sends each probe once and waits for nothing. A probe that cannot be sent
// is one that does not arrive, so only a failure of the agent itself is an error.
func (p *prober) send(probes []wire.Probe) error {
	if err := p.udp.SetWriteDeadline(time.Now().Add(sendTimeout)); err != nil {
		return err
	}
	for _, probe := range probes {
		if !probe.Peer.Is4() {
			return errors.New("a probe needs an IPv4 address")
		}
		to := netip.AddrPortFrom(probe.Peer, probe.Port)
		if probe.Protocol == wire.UDP {
			_, _ = p.udp.WriteToUDPAddrPort([]byte("sunder probe"), to)
		} else if err := sendSYN(to); err != nil {
			return err
		}
	}
	return nil
}

// sendSYN begins a connection and abandons it, which takes no raw socket.
func sendSYN(to netip.AddrPort) error {
	socket, err := boundSocket(wire.ProbePort, unix.SO_REUSEPORT)
	if err != nil {
		return err
	}
	defer discard(socket)
	fd := int(socket.Fd())
	if err := unix.SetNonblock(fd, true); err != nil {
		return err
	}
	_ = unix.Connect(fd, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())})
	return nil
}
