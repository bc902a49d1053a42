package shaper

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// headerLength covers the longest IPv4 header and a TCP header up to its flags.
const headerLength = 60 + 14

// packet is one that waits in the kernel for its verdict.
type packet struct {
	id uint32
	// size is in bytes, from the IP header on.
	size                int
	from                netip.Addr
	protocol            wire.Protocol
	source, destination uint16
	// syn is set on the first packet of a TCP connection.
	syn bool

	// ahead lists the stages still to be met. While the packet waits, it is in the first.
	ahead []*stage
	// since is when it entered that stage, and turn orders those that are due together.
	since, due time.Time
	turn       uint64
	twice      bool
}

// parse reads the headers of an IPv4 packet. What is missing from them stays zero.
func parse(header []byte) (p packet) {
	const (
		tcp, udp          = 6, 17
		fragmentOffset    = 0x1fff
		flagSYN, flagMask = 0x02, 0x16
	)
	if len(header) < 20 {
		return p
	}
	p.size, p.from = int(binary.BigEndian.Uint16(header[2:])), netip.AddrFrom4([4]byte(header[12:]))
	transport := header[min(len(header), int(header[0]&0x0f)*4):]
	switch header[9] {
	case tcp:
		p.protocol = wire.TCP
	case udp:
		p.protocol = wire.UDP
	default:
		return p
	}
	if len(transport) >= 4 && binary.BigEndian.Uint16(header[6:])&fragmentOffset == 0 {
		p.source, p.destination = binary.BigEndian.Uint16(transport), binary.BigEndian.Uint16(transport[2:])
		p.syn = p.protocol == wire.TCP && len(transport) > 13 && transport[13]&flagMask == flagSYN
	}
	return p
}

func (p *packet) receipt() wire.Probe {
	return wire.Probe{Peer: p.from, Protocol: p.protocol, Port: p.destination}
}

func (p *packet) matches(rule wire.Rule) bool {
	reply := p.receipt()
	reply.Port = p.source
	return rule.Matches(p.receipt()) || rule.Matches(reply)
}

// probing reports whether the packet is sunder's own.
func (p *packet) probing() bool { return p.source == wire.ProbePort || p.destination == wire.ProbePort }

// waiting is a heap of packets, with the one that is due first on top.
type waiting []*packet

func (w waiting) Len() int      { return len(w) }
func (w waiting) Swap(i, j int) { w[i], w[j] = w[j], w[i] }
func (w *waiting) Push(p any)   { *w = append(*w, p.(*packet)) }

func (w waiting) Less(i, j int) bool {
	if order := w[i].due.Compare(w[j].due); order != 0 {
		return order < 0
	}
	return w[i].turn < w[j].turn
}

func (w *waiting) Pop() any {
	last := len(*w) - 1
	p := (*w)[last]
	(*w)[last], *w = nil, (*w)[:last]
	return p
}
