//go:build linux

package firewall

import (
	"encoding/binary"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/shaper"
)

// shapeChain comes before the cuts, so a cut also stops the packets that were
// under way when it began. It is a chain apart because a verdict skips the rest of one.
var shapeChain = inputChain(rulesTable, "shape", nftables.ChainPriorityMangle)

// enqueue uses the xtables target, which some kernels have without nftables' own.
func enqueue() clause {
	// struct xt_NFQ_info_v3, padded. If the agent dies, packets bypass its queue.
	const queues, bypass = 1, 1
	var info xt.Unknown
	for _, field := range []uint16{shaper.Queue, queues, bypass, 0} {
		info = binary.NativeEndian.AppendUint16(info, field)
	}
	return clause{&expr.Target{Name: "NFQUEUE", Rev: 3, Info: &info}}
}

// copyMarked sends a copy of what the shaper has marked round the loopback,
// where no rule meets it again.
func copyMarked() clause {
	return clause{
		&expr.Meta{Key: expr.MetaKeyMARK, Register: unix.NFT_REG_1},
		equals(binary.NativeEndian.AppendUint32(nil, shaper.DuplicateMark)...),
		&expr.Immediate{Register: unix.NFT_REG_1, Data: []byte{127, 0, 0, 1}},
		&expr.Dup{RegAddr: unix.NFT_REG_1},
	}
}
