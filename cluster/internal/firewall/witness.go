//go:build linux

package firewall

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// A receipt's key is a source address, a protocol and a destination port, each
// padded to four bytes.
const keyLength = 12

var witnessTable = &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "sunder-probe"}

// The witness's chains, each with a set of the same name.
const (
	arrived = "arrived"
	passed  = "passed"
)

func receiptSet(name string) *nftables.Set {
	return &nftables.Set{
		Table: witnessTable, Name: name, Dynamic: true,
		KeyType: nftables.MustConcatSetType(nftables.TypeIPAddr, nftables.TypeInetProto, nftables.TypeInetService),
	}
}

// installWitness notes datagrams from the probe port, and every SYN: a client's
// probe is an ordinary dial, from any port.
func installWitness(c *nftables.Conn) error {
	c.AddTable(witnessTable)
	fromProbePort := portIs(sourcePort, wire.ProbePort)
	syn := flagsAre(flagSYN|flagACK|flagRST, flagSYN)
	first := inputChain(witnessTable, arrived, nftables.ChainPriorityFirst)
	last := inputChain(witnessTable, passed, nftables.ChainPriorityLast)
	for _, chain := range []*nftables.Chain{first, last} {
		set := receiptSet(chain.Name)
		if err := c.AddSet(set, nil); err != nil {
			return err
		}
		c.FlushChain(c.AddChain(chain))
		add(c, chain, nil, protocolIs(wire.TCP), syn, note(set))
		add(c, chain, nil, protocolIs(wire.UDP), fromProbePort, note(set))
	}
	add(c, last, nil, protocolIs(wire.TCP), syn, fromProbePort, verdict(expr.VerdictDrop))
	add(c, last, nil, protocolIs(wire.UDP), fromProbePort, verdict(expr.VerdictDrop))
	return c.Flush()
}

func note(set *nftables.Set) clause {
	return clause{
		loadAddress(unix.NFT_REG32_00),
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: unix.NFT_REG32_01},
		loadTransport(unix.NFT_REG32_02, destinationPort, 2),
		&expr.Dynset{SrcRegKey: unix.NFT_REG32_00, SetName: set.Name, SetID: set.ID, Operation: unix.NFT_DYNSET_OP_ADD},
	}
}

// ClearReceipts forgets the probes seen so far.
func (f *Firewall) ClearReceipts() error {
	return f.use(func(c *nftables.Conn) error {
		c.FlushSet(receiptSet(arrived))
		c.FlushSet(receiptSet(passed))
		if err := c.Flush(); err != nil {
			return fmt.Errorf("clear the receipts for probes: %w", err)
		}
		return nil
	})
}

// Receipts returns the probes seen since ClearReceipts.
func (f *Firewall) Receipts() (r wire.Receipts, err error) {
	err = f.use(func(c *nftables.Conn) (err error) {
		// In this order, a probe that comes in between cannot look cut.
		r.Arrived, err = readSet(c, arrived)
		if err == nil {
			r.Passed, err = readSet(c, passed)
		}
		return err
	})
	return r, err
}

func readSet(c *nftables.Conn, name string) ([]wire.Probe, error) {
	elements, err := c.GetSetElements(receiptSet(name))
	if err != nil {
		return nil, fmt.Errorf("read the receipts for probes: %w", err)
	}
	var probes []wire.Probe
	for _, e := range elements {
		if len(e.Key) != keyLength {
			return nil, fmt.Errorf("a receipt has %d bytes, not %d", len(e.Key), keyLength)
		}
		probe := wire.Probe{Peer: netip.AddrFrom4([4]byte(e.Key)), Protocol: wire.TCP, Port: binary.BigEndian.Uint16(e.Key[8:])}
		if e.Key[4] == unix.IPPROTO_UDP {
			probe.Protocol = wire.UDP
		}
		probes = append(probes, probe)
	}
	return probes, nil
}
