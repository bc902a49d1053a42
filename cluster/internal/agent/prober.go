//go:build linux

package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// sendTimeout bounds a round of datagrams, which wait for room if a peer does not answer ARP.
const sendTimeout = time.Second

// prober owns the probe port. Probes come from that port, which is how the
// receiver's firewall knows them. It holds the port on the node's address alone,
// so that a server can have it on loopback, as Cassandra does for JMX.
type prober struct {
	name string

	mu       sync.Mutex
	addr     netip.Addr
	udp      *net.UDPConn
	listener net.Listener
}

// newProber also answers TCP connections to the probe port with the node's name.
func newProber(name string, addr netip.Addr) (*prober, error) {
	p := &prober{name: name}
	return p, p.open(addr)
}

// move changes the node's address, and takes the port along. No probe is sent in between.
func (p *prober) move(d *device, to netip.Addr) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := d.setAddress(to)
	if d.current() == p.addr {
		return err
	}
	discard(p.udp)
	discard(p.listener)
	return errors.Join(err, p.open(d.current()))
}

func (p *prober) open(addr netip.Addr) error {
	at := netip.AddrPortFrom(addr, wire.ProbePort)
	udp, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return err
	}
	socket, err := boundSocket(at, unix.SO_REUSEPORT)
	if err != nil {
		return err
	}
	defer discard(socket)
	if err := unix.Listen(int(socket.Fd()), unix.SOMAXCONN); err != nil {
		return fmt.Errorf("listen on port %d: %w", wire.ProbePort, err)
	}
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	p.addr, p.udp, p.listener = addr, udp, listener
	go p.tellName(listener)
	return nil
}

func (p *prober) tellName(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Out of descriptors, for now.
			time.Sleep(tick)
			continue
		}
		fmt.Fprintln(conn, p.name)
		discard(conn)
	}
}

// send sends each probe once and waits for nothing. A probe that cannot be sent
// is one that does not arrive, so only a failure of the agent itself is an error.
func (p *prober) send(probes []wire.Probe) error {
	p.mu.Lock()
	defer p.mu.Unlock()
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
		} else if err := p.sendSYN(to); err != nil {
			return err
		}
	}
	return nil
}

// sendSYN begins a connection and abandons it, which takes no raw socket.
func (p *prober) sendSYN(to netip.AddrPort) error {
	socket, err := boundSocket(netip.AddrPortFrom(p.addr, wire.ProbePort), unix.SO_REUSEPORT)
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
