//go:build linux

package firewall

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const icmpPortUnreachable = 3

var (
	rulesTable = &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "sunder"}
	rulesChain = inputChain(rulesTable, "input", nftables.ChainPriorityFilter)
)

// SetRules replaces all rules in one transaction. They must be valid.
func (f *Firewall) SetRules(rules []wire.Rule) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	totals, err := f.totals()
	if err != nil {
		return err
	}
	f.generation++
	stamp := comment("generation %d", f.generation)
	err = f.useLocked(func(c *nftables.Conn) error {
		c.AddTable(rulesTable)
		c.FlushChain(c.AddChain(rulesChain))
		add(c, rulesChain, stamp, overLoopback(), verdict(expr.VerdictAccept))
		// Drops go first, so that overlapping faults do not depend on their order.
		for _, action := range []wire.Action{wire.Drop, wire.Reset} {
			for _, rule := range rules {
				if rule.Action == action {
					addRule(c, rulesChain, rule, act)
				}
			}
		}
		if slices.ContainsFunc(rules, func(r wire.Rule) bool { return r.Action == wire.Duplicate }) {
			add(c, rulesChain, nil, copyMarked())
		}
		c.FlushChain(c.AddChain(shapeChain))
		add(c, shapeChain, nil, overLoopback(), verdict(expr.VerdictAccept))
		for _, rule := range rules {
			if rule.Action.Shapes() {
				addRule(c, shapeChain, rule, act)
			}
		}
		addCounters(c, rules)
		return c.Flush()
	})
	if err != nil && (!overflowed(err) || !f.applied(stamp)) {
		return fmt.Errorf("apply %d rules: %w", len(rules), err)
	}
	f.counted, f.cuts = totals, nil
	for _, rule := range rules {
		if isCut(rule) && !slices.Contains(f.cuts, rule.ID) {
			f.cuts = append(f.cuts, rule.ID)
		}
	}
	return nil
}

// applied reports whether the kernel holds the rules that begin with stamp.
func (f *Firewall) applied(stamp []byte) bool {
	var rules []*nftables.Rule
	err := f.useLocked(func(c *nftables.Conn) (err error) {
		rules, err = c.GetRules(rulesTable, rulesChain)
		return err
	})
	return err == nil && len(rules) > 0 && bytes.Equal(rules[0].UserData, stamp)
}

func addRule(c *nftables.Conn, chain *nftables.Chain, rule wire.Rule, then func(wire.Action, wire.Protocol) clause) {
	if rule.Protocol == "" && len(rule.Ports) == 0 && rule.Action != wire.Reset {
		add(c, chain, label(rule.ID), from(rule.From), then(rule.Action, ""))
		return
	}
	for _, protocol := range []wire.Protocol{wire.TCP, wire.UDP} {
		if rule.Protocol != "" && rule.Protocol != protocol {
			continue
		}
		for _, port := range portClauses(rule.Ports) {
			add(c, chain, label(rule.ID), from(rule.From), protocolIs(protocol), port, then(rule.Action, protocol))
		}
	}
}

// portClauses returns conditions of which one holds if either port is among ports.
func portClauses(ports []uint16) []clause {
	if len(ports) == 0 {
		return []clause{nil}
	}
	var clauses []clause
	for _, port := range ports {
		clauses = append(clauses, portIs(sourcePort, port), portIs(destinationPort, port))
	}
	return clauses
}

func act(action wire.Action, protocol wire.Protocol) clause {
	switch {
	case action.Shapes():
		return enqueue()
	case action == wire.Drop:
		return verdict(expr.VerdictDrop)
	case protocol == wire.UDP:
		return clause{&expr.Reject{Type: unix.NFT_REJECT_ICMP_UNREACH, Code: icmpPortUnreachable}}
	}
	// Rejecting a reset would swallow it, and with it the answer of the peer's own rule.
	return append(flagsAre(flagRST, 0), &expr.Reject{Type: unix.NFT_REJECT_TCP_RST})
}

func add(c *nftables.Conn, chain *nftables.Chain, comment []byte, clauses ...clause) {
	c.AddRule(&nftables.Rule{Table: chain.Table, Chain: chain, Exprs: slices.Concat(clauses...), UserData: comment})
}

func label(id int) []byte { return comment("fault %d", id) }

// comment makes the text that "nft list ruleset" shows beside a rule.
func comment(format string, n int) []byte {
	return userdata.AppendString(nil, userdata.TypeComment, fmt.Sprintf(format, n))
}
