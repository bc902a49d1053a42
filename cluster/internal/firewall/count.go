//go:build linux

package firewall

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// countChain counts the packets that each cut meets. It is a chain apart, since
// of two cuts on one link only the first would see them.
var countChain = inputChain(rulesTable, "count", nftables.ChainPriorityRaw)

func addCounters(c *nftables.Conn, rules []wire.Rule) {
	c.FlushChain(c.AddChain(countChain))
	if !slices.ContainsFunc(rules, isCut) {
		return
	}
	// Probes and the refusals that they draw are not the system's packets.
	icmp := clause{&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: unix.NFT_REG_1}, equals(unix.IPPROTO_ICMP)}
	for _, ignored := range []clause{overLoopback(), icmp, portIs(sourcePort, wire.ProbePort), portIs(destinationPort, wire.ProbePort)} {
		add(c, countChain, nil, ignored, verdict(expr.VerdictAccept))
	}
	for _, rule := range rules {
		if isCut(rule) {
			rule.Action = wire.Drop // unlike a reset, this takes one rule for both protocols
			addRule(c, countChain, rule, func(wire.Action, wire.Protocol) clause { return clause{&expr.Counter{}} })
		}
	}
}

func isCut(rule wire.Rule) bool { return !rule.Action.Shapes() }

// totals returns how many packets the cuts with each ID have met. Replacing the
// rules resets their counters, so SetRules keeps the totals first.
func (f *Firewall) totals() (map[int]int64, error) {
	totals := maps.Clone(f.counted)
	if len(f.cuts) == 0 {
		return totals, nil
	}
	err := f.useLocked(func(c *nftables.Conn) error {
		rules, err := c.GetRules(rulesTable, countChain)
		for _, rule := range rules {
			counter, counts := rule.Exprs[len(rule.Exprs)-1].(*expr.Counter)
			i := slices.IndexFunc(f.cuts, func(id int) bool { return bytes.Equal(rule.UserData, label(id)) })
			if counts && i >= 0 {
				totals[f.cuts[i]] += int64(counter.Packets)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("count the packets that were cut: %w", err)
	}
	return totals, nil
}

// Cut returns how many packets the cuts with an ID have met, even if they are gone.
func (f *Firewall) Cut(id int) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	totals, err := f.totals()
	return totals[id], err
}
