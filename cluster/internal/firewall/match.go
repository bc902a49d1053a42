//go:build linux

package firewall

import (
	"encoding/binary"
	"net/netip"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Offsets in the IPv4 header, and in the TCP and UDP headers.
const (
	sourceAddress   = 12
	sourcePort      = 0
	destinationPort = 2
	tcpFlags        = 13
)

const (
	flagSYN = 0x02
	flagRST = 0x04
	flagACK = 0x10
)

// loopbackIndex is the same in every network namespace.
const loopbackIndex = 1

var protocolNumbers = map[wire.Protocol]byte{wire.TCP: unix.IPPROTO_TCP, wire.UDP: unix.IPPROTO_UDP}

// clause is a part of a rule: a condition, or what to do.
type clause = []expr.Any

func equals(data ...byte) *expr.Cmp {
	return &expr.Cmp{Op: expr.CmpOpEq, Register: unix.NFT_REG_1, Data: data}
}

func loadAddress(register uint32) *expr.Payload {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: sourceAddress, Len: 4}
}

func loadTransport(register, offset, length uint32) *expr.Payload {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseTransportHeader, Offset: offset, Len: length}
}

func overLoopback() clause {
	return clause{
		&expr.Meta{Key: expr.MetaKeyIIF, Register: unix.NFT_REG_1},
		equals(binary.NativeEndian.AppendUint32(nil, loopbackIndex)...),
	}
}

func from(addr netip.Addr) clause {
	return clause{loadAddress(unix.NFT_REG_1), equals(addr.AsSlice()...)}
}

func protocolIs(protocol wire.Protocol) clause {
	return clause{&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: unix.NFT_REG_1}, equals(protocolNumbers[protocol])}
}

func portIs(offset uint32, port uint16) clause {
	return clause{loadTransport(unix.NFT_REG_1, offset, 2), equals(binary.BigEndian.AppendUint16(nil, port)...)}
}

// flagsAre holds if, of the TCP flags in mask, exactly those in want are set.
func flagsAre(mask, want byte) clause {
	return clause{
		loadTransport(unix.NFT_REG_1, tcpFlags, 1),
		&expr.Bitwise{SourceRegister: unix.NFT_REG_1, DestRegister: unix.NFT_REG_1, Len: 1, Mask: []byte{mask}, Xor: []byte{0}},
		equals(want),
	}
}

func verdict(kind expr.VerdictKind) clause { return clause{&expr.Verdict{Kind: kind}} }
