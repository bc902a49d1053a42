package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Probes are sent again after pauses that double from firstPause to lastPause.
// The bound is a number of rounds, about 5 s of pauses, and not a deadline, which
// a stall could use up.
const (
	firstPause  = 2 * time.Millisecond
	lastPause   = 250 * time.Millisecond
	probeRounds = 26
)

// Confirm checks that every directed link among the nodes behaves as their last
// SetRules imply, for TCP and UDP, on ProbePort and on each port that the
// receiver's rules have ever named. The error names a link that does not.
//
// Each probe is one packet, which the receiver's kernel notes before its rules
// and again after them. So a cut is shown by a packet that arrived and did not
// pass, never by a time-out, and no link depends on its reverse. A shaped link
// is shown by a probe that the shaper has had in its hands. Servers do not see
// the probes.
func Confirm(ctx context.Context, nodes []*Node) (summary string, err error) {
	defer hold(nodes)()
	var checks []check
	for _, from := range nodes {
		for _, to := range nodes {
			if from == to {
				continue
			}
			if from.Addr() == to.Addr() {
				return "", fmt.Errorf("%s and %s both have the address %s", from.Name, to.Name, to.Addr())
			}
			for _, port := range append([]uint16{ProbePort}, to.ports...) {
				for _, protocol := range []Protocol{TCP, UDP} {
					checks = append(checks, newCheck(from.Name, to, wire.Probe{Peer: from.Addr(), Protocol: protocol, Port: port}))
				}
			}
		}
	}
	return verify(ctx, nodes, checks, func(pending []check) error {
		probes := map[netip.Addr][]wire.Probe{}
		for _, c := range pending {
			probe := c.receipt
			probe.Peer = c.to.Addr()
			probes[c.receipt.Peer] = append(probes[c.receipt.Peer], probe)
		}
		return each(nodes, func(_ int, n *Node) error { return tell(ctx, n, wire.SendProbes, probes[n.Addr()]) })
	})
}

// ConfirmClient is Confirm for the links from the network's clients to the
// nodes. It dials ProbePort, and those other ports that should be cut or shaped.
func ConfirmClient(ctx context.Context, network Network, nodes []*Node) (summary string, err error) {
	defer hold(nodes)()
	var checks []check
	for _, to := range nodes {
		for _, port := range append([]uint16{ProbePort}, to.ports...) {
			c := newCheck("client", to, wire.Probe{Peer: network.Addresses().Client, Protocol: TCP, Port: port})
			// The shaper cannot tell this dial from a client's, so it may never pass.
			c.ordinary = port != ProbePort
			if c.cut || c.shaped || port == ProbePort {
				checks = append(checks, c)
			}
		}
	}
	var dials sync.WaitGroup
	defer dials.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return verify(ctx, nodes, checks, func(pending []check) error {
		for _, c := range pending {
			dials.Go(func() {
				// The receipt tells what became of the dial.
				if conn, err := network.Dial(ctx, netip.AddrPortFrom(c.to.Addr(), c.receipt.Port)); err == nil {
					_ = conn.Close()
				}
			})
		}
		return nil
	})
}

// check is what should become of one probe.
type check struct {
	from                  string
	to                    *Node
	receipt               wire.Probe
	cut, shaped, ordinary bool
	// arrived and queued are what the last round showed.
	arrived, queued bool
}

func newCheck(from string, to *Node, receipt wire.Probe) check {
	c := check{from: from, to: to, receipt: receipt}
	for _, rule := range to.rules {
		if rule.Matches(receipt) {
			c.cut, c.shaped = c.cut || !rule.Action.Shapes(), c.shaped || rule.Action.Shapes()
		}
	}
	return c
}

func (c check) String() string {
	link := fmt.Sprintf("link %s -> %s (%s", c.from, c.to.Name, c.receipt.Protocol)
	if c.receipt.Port != ProbePort {
		link += fmt.Sprintf(" port %d", c.receipt.Port)
	}
	return link + ")"
}

// verify has send repeat the probes until the receipts settle every check.
func verify(ctx context.Context, nodes []*Node, checks []check, send func([]check) error) (string, error) {
	err := each(nodes, func(_ int, n *Node) error { return tell(ctx, n, wire.ClearReceipts, wire.None{}) })
	if err != nil {
		return "", err
	}
	pending, pause := checks, firstPause
	for range probeRounds {
		if err := send(pending); err != nil {
			return "", err
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, lastPause)
		case <-ctx.Done():
			return "", ctx.Err()
		}
		pending, err = unsettled(ctx, nodes, pending)
		if err != nil {
			return "", err
		}
		if len(pending) == 0 {
			return summarize(checks), nil
		}
	}
	switch c := pending[0]; {
	case c.arrived && c.shaped && !c.queued:
		return "", fmt.Errorf("%v should be shaped, but its packets stay in the kernel", c)
	case c.arrived:
		return "", fmt.Errorf("%v should be open, but is cut", c)
	}
	return "", fmt.Errorf("%v carries nothing: no probe reached the node", pending[0])
}

// unsettled reads the receipts, and returns the checks that they do not yet bear out.
func unsettled(ctx context.Context, nodes []*Node, checks []check) ([]check, error) {
	receipts := make([]wire.Receipts, len(nodes))
	err := each(nodes, func(i int, n *Node) (err error) {
		receipts[i], err = ask(ctx, n, wire.ReadReceipts, wire.None{})
		return err
	})
	if err != nil {
		return nil, err
	}
	var pending []check
	for _, c := range checks {
		seen := receipts[slices.Index(nodes, c.to)]
		c.arrived = slices.Contains(seen.Arrived, c.receipt)
		c.queued = slices.Contains(seen.Shaped, c.receipt)
		passed := slices.Contains(seen.Passed, c.receipt)
		switch {
		case c.cut && passed:
			return nil, fmt.Errorf("%v should be cut, but is open", c)
		case c.queued && !c.shaped:
			return nil, fmt.Errorf("%v should be left alone, but is shaped", c)
		case c.shaped && !c.queued, c.cut && !c.arrived, !c.cut && !passed && !c.ordinary:
			pending = append(pending, c)
		}
	}
	return pending, nil
}

func summarize(checks []check) string {
	type link struct{ from, to string }
	type tally struct{ cut, open bool }
	links, shaped := map[link]tally{}, map[link]bool{}
	for _, c := range checks {
		key := link{c.from, c.to.Name}
		links[key] = tally{cut: links[key].cut || c.cut, open: links[key].open || !c.cut}
		if c.shaped {
			shaped[key] = true
		}
	}
	count := map[tally]int{}
	for _, t := range links {
		count[t]++
	}
	summary := fmt.Sprintf("links: %d cut", count[tally{cut: true}])
	if partly := count[tally{cut: true, open: true}]; partly > 0 {
		summary += fmt.Sprintf(", %d partly cut", partly)
	}
	summary += fmt.Sprintf(", %d open", count[tally{open: true}])
	if len(shaped) > 0 {
		summary += fmt.Sprintf("; %d shaped", len(shaped))
	}
	return summary
}

// hold keeps the nodes' addresses and rules still. It locks in the order of
// their names, so that two callers cannot deadlock.
func hold(nodes []*Node) (release func()) {
	held := slices.Clone(nodes)
	slices.SortFunc(held, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
	held = slices.Compact(held)
	for _, n := range held {
		n.links.Lock()
	}
	return func() {
		for _, n := range held {
			n.links.Unlock()
		}
	}
}

// each calls do for all nodes at once.
func each(nodes []*Node, do func(int, *Node) error) error {
	var group errgroup.Group
	for i, n := range nodes {
		group.Go(func() error { return do(i, n) })
	}
	return group.Wait()
}
