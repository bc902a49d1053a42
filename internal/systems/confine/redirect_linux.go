package confine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

const dnsPort = 53

var loopback = [4]byte{127, 0, 0, 1}

// resolverSockets belong to the daemons that would look a name up outside the run.
var resolverSockets = []string{"/run/nscd/", "/run/systemd/resolve/", "/run/avahi-daemon/"}

// port is a TCP or UDP port on loopback.
type port struct{ kind, number int }

// destination is where a socket of a kind, such as SOCK_STREAM, was asked to connect.
type destination struct {
	kind int
	addr netip.AddrPort
}

// redirector answers the calls of a program under the filter. Each destination gets
// a port on loopback in its place, which the program is not shown.
type redirector struct {
	*carrier
	ports        map[destination]int
	destinations map[port]netip.AddrPort
}

func newRedirector(c *carrier) *redirector {
	return &redirector{c, map[destination]int{}, map[port]netip.AddrPort{}}
}

func (r *redirector) handle(c *call) answer {
	switch c.number {
	case unix.SYS_CONNECT:
		return r.connect(c)
	case unix.SYS_GETPEERNAME:
		return c.withSocket(func(socket int) answer {
			if peer := r.peerOf(socket); peer.addr.IsValid() {
				return returning(0, c.writeAddress(c.args[1], c.args[2], peer.addr))
			}
			return proceed
		})
	case unix.SYS_RECVFROM:
		return c.withSocket(func(socket int) answer { return r.receive(c, socket) })
	case unix.SYS_SENDTO:
		return sendTo(c, c.args[addressArg], c.args[addressArg+1])
	case unix.SYS_SENDMSG:
		return sendMessages(c, 1)
	default:
		return sendMessages(c, uint32(c.args[2]))
	}
}

func (r *redirector) connect(c *call) answer {
	to, err := c.readAddress(c.args[1], c.args[2])
	switch {
	case err != nil:
		return returning(0, err)
	case to.family() == unix.AF_UNIX && slices.ContainsFunc(resolverSockets, func(dir string) bool { return bytes.Contains(to, []byte(dir)) }):
		return returning(0, unix.ENOENT)
	case !to.inet().IsValid():
		return proceed
	}
	return c.withSocket(func(socket int) answer {
		kind, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
		if err != nil {
			return returning(0, err)
		}
		number, err := r.portFor(destination{kind, to.inet()})
		if err != nil {
			return returning(0, err)
		}
		err = unix.EINTR
		for errors.Is(err, unix.EINTR) {
			err = unix.Connect(socket, &unix.SockaddrInet4{Addr: loopback, Port: number})
		}
		return returning(0, err)
	})
}

// portFor opens a destination's port when it is first asked for.
func (r *redirector) portFor(to destination) (number int, _ error) {
	if number, open := r.ports[to]; open {
		return number, nil
	}
	switch {
	case to.kind == unix.SOCK_STREAM && slices.Contains(r.Ports, to.addr.Port()):
		l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback[:]})
		if err != nil {
			return 0, err
		}
		r.relay(l, func(net.Conn) netip.AddrPort { return to.addr })
		number = l.Addr().(*net.TCPAddr).Port
	case to.kind == unix.SOCK_DGRAM && to.addr.Port() == dnsPort:
		queries, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback[:]})
		if err != nil {
			return 0, err
		}
		r.resolve(queries)
		number = queries.LocalAddr().(*net.UDPAddr).Port
	default:
		return 0, unix.ECONNREFUSED
	}
	r.ports[to], r.destinations[port{to.kind, number}] = number, to.addr
	return number, nil
}

// peerOf has no valid address unless the socket was redirected.
func (r *redirector) peerOf(socket int) destination {
	// After an error, neither matches any port.
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	peer, _ := unix.Getpeername(socket)
	if inet, ok := peer.(*unix.SockaddrInet4); ok {
		return destination{kind, r.destinations[port{kind, inet.Port}]}
	}
	return destination{}
}

// receive makes an answer come from the name server that was asked, since resolvers drop any other.
func (r *redirector) receive(c *call, socket int) answer {
	peer := r.peerOf(socket)
	if peer.kind != unix.SOCK_DGRAM || !peer.addr.IsValid() {
		return proceed
	}
	const longestDatagram = 64 << 10
	data := make([]byte, min(c.args[2], longestDatagram))
	n, _, err := unix.Recvfrom(socket, data, int(c.args[3])|unix.MSG_DONTWAIT)
	if err != nil {
		// Resolvers poll before they read. Any other caller may want to block, which only the kernel can do.
		return proceed
	}
	return returning(n, cmp.Or(c.write(c.args[1], data[:min(n, len(data))]), c.writeAddress(c.args[addressArg], c.args[addressArg+1], peer.addr)))
}

// sendTo refuses a packet with an address of its own, unless that is one within this machine's kernel.
func sendTo(c *call, at, length uint64) answer {
	to, err := c.readAddress(at, length)
	if err == nil && len(to) > 0 && to.family() != unix.AF_UNIX && to.family() != unix.AF_NETLINK {
		err = unix.ENETUNREACH
	}
	if err != nil {
		return returning(0, err)
	}
	return proceed
}

func sendMessages(c *call, count uint32) answer {
	// A struct mmsghdr is a struct msghdr and a length, and both begin with an address and its size.
	const stride, mostMessages = unix.SizeofMsghdr + 8, 1024
	for i := range uint64(min(count, mostMessages)) {
		header, err := c.read(c.args[1]+i*stride, 12)
		if err != nil {
			return returning(0, err)
		}
		if a := sendTo(c, binary.NativeEndian.Uint64(header), uint64(binary.NativeEndian.Uint32(header[8:]))); a != proceed {
			return a
		}
	}
	return proceed
}
