//go:build linux

package clustertest

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

// testLinks tries each kind of rule with real traffic, and has Confirm agree.
func testLinks(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 3)
	a, b, c := nodes[0], nodes[1], nodes[2]
	for _, n := range nodes {
		n.startServer(t)
	}
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			test(t)
			for _, n := range nodes {
				n.setRules(t)
			}
			wantTCP(t, a, b.at(mainPort), answered)
			wantUDP(t, a, b.at(mainPort), answered)
			wantSummary(t, nodes, "links: 0 cut, 6 open")
		})
	}

	run("drop", func(t *testing.T) {
		conn, err := a.Dial(t.Context(), b.at(mainPort))
		must(t, err)
		defer discard(conn)
		a.setRules(t, cluster.Rule{From: b.Addr(), Action: cluster.Drop})
		b.setRules(t, cluster.Rule{From: a.Addr(), Action: cluster.Drop})
		equal(t, "an established connection", outcomeOf(roundTrip(conn, moment)), silent)
		wantTCP(t, a, b.at(mainPort), silent)
		wantUDP(t, b, a.at(mainPort), silent)
		wantTCP(t, c, b.at(mainPort), answered)
		wantTCP(t, network, b.at(mainPort), answered)
		wantSummary(t, nodes, "links: 2 cut, 4 open")
	})

	run("one way", func(t *testing.T) {
		b.setRules(t, cluster.Rule{From: a.Addr(), Action: cluster.Drop})
		lost := wantUDP(t, a, b.at(mainPort), silent)
		// This one arrives, but its echo does not.
		a.awaitLine(t, "server", wantUDP(t, b, a.at(mainPort), silent))
		b.awaitLine(t, "server", wantUDP(t, c, b.at(mainPort), answered))
		equal(t, "the dropped datagram arrived", slices.Contains(b.lines("server"), lost), false)
		wantSummary(t, nodes, "links: 1 cut, 5 open")
	})

	run("reset from both ends", func(t *testing.T) {
		b.startReady(t, puppet("chatter", "chatter", "listen", b.at(closedPort).String()))
		must(t, a.Start(t.Context(), puppet("chatter", "chatter", "dial", b.at(closedPort).String())))
		b.awaitLine(t, "chatter", "connected")
		a.awaitLine(t, "chatter", "connected")
		a.setRules(t, cluster.Rule{From: b.Addr(), Action: cluster.Reset})
		b.setRules(t, cluster.Rule{From: a.Addr(), Action: cluster.Reset})
		for _, ends := range [][2]*node{{a, b}, {b, a}} {
			ends[0].awaitLine(t, "chatter", string(broken))
			wantTCP(t, ends[0], ends[1].at(mainPort), refused)
			wantUDP(t, ends[0], ends[1].at(mainPort), refused)
		}
		wantSummary(t, nodes, "links: 2 cut, 4 open")
	})

	run("a drop outranks a reset", func(t *testing.T) {
		b.setRules(t, cluster.Rule{From: a.Addr(), Action: cluster.Reset, ID: 1}, cluster.Rule{From: a.Addr(), Action: cluster.Drop, ID: 2})
		wantTCP(t, a, b.at(mainPort), silent)
		b.setRules(t, cluster.Rule{From: a.Addr(), Action: cluster.Reset, ID: 1})
		wantTCP(t, a, b.at(mainPort), refused)
	})

	run("one port", func(t *testing.T) {
		b.setRules(t, cluster.Rule{From: a.Addr(), Ports: []uint16{mainPort}, Action: cluster.Drop})
		wantTCP(t, a, b.at(mainPort), silent)
		wantUDP(t, a, b.at(mainPort), silent)
		// The replies come from that port.
		wantTCP(t, b, a.at(mainPort), silent)
		wantTCP(t, a, b.at(otherPort), answered)
		wantUDP(t, a, b.at(otherPort), answered)
		wantSummary(t, nodes, "links: 0 cut, 1 partly cut, 5 open")
	})

	run("one protocol", func(t *testing.T) {
		b.setRules(t,
			cluster.Rule{From: a.Addr(), Protocol: cluster.UDP, Action: cluster.Drop},
			cluster.Rule{From: c.Addr(), Protocol: cluster.TCP, Action: cluster.Reset})
		wantUDP(t, a, b.at(mainPort), silent)
		wantTCP(t, a, b.at(mainPort), answered)
		wantUDP(t, c, b.at(mainPort), answered)
		wantTCP(t, c, b.at(mainPort), refused)
		wantSummary(t, nodes, "links: 0 cut, 2 partly cut, 4 open")
	})

	run("a bad rule changes nothing", func(t *testing.T) {
		b.setRules(t, cluster.Rule{From: a.Addr(), Action: cluster.Reset})
		wantError(t, b.SetRules(t.Context(), []cluster.Rule{{From: a.Addr(), Action: "mangle"}}), "unknown action")
		wantTCP(t, a, b.at(mainPort), refused)
		wantSummary(t, nodes, "links: 1 cut, 5 open")
	})

	run("hundreds of rules", func(t *testing.T) {
		var rules []cluster.Rule
		for _, addr := range append(network.Addresses().Spare[:100:100], a.Addr()) {
			rules = append(rules, cluster.Rule{From: addr, Ports: []uint16{mainPort}, Action: cluster.Reset})
		}
		b.setRules(t, rules...)
		wantTCP(t, a, b.at(mainPort), refused)
	})
}
