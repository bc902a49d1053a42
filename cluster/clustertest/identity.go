//go:build linux

package clustertest

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

func testIdentity(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 3)
	a, b, c, ctx := nodes[0], nodes[1], nodes[2], t.Context()

	t.Run("hostnames", func(t *testing.T) {
		for _, n := range nodes {
			equal(t, "hostname", n.read(t, "/proc/sys/kernel/hostname"), n.Name+"\n")
		}
	})

	t.Run("machine IDs", func(t *testing.T) {
		id := func(n *node) string {
			id, err := n.MachineID(ctx)
			must(t, err)
			equal(t, "the file", n.read(t, "/etc/machine-id"), id+"\n")
			return id
		}
		first, third := id(a), id(c)
		if !regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString(first) || first == id(b) || first == third {
			t.Errorf("the IDs %s, %s and %s are not distinct and well formed", first, id(b), third)
		}
		must(t, b.SetMachineID(ctx, first))
		equal(t, "the cloned ID", id(b), first)
		equal(t, "a bystander's ID", id(c), third)
	})

	t.Run("the addresses are distinct and in the subnet", func(t *testing.T) {
		addresses := network.Addresses()
		seen := map[netip.Addr]bool{}
		for _, addr := range append([]netip.Addr{addresses.Client, a.Addr(), b.Addr(), c.Addr()}, addresses.Spare...) {
			if seen[addr] || !addresses.Subnet.Contains(addr) {
				t.Errorf("%s is given twice, or is outside %s", addr, addresses.Subnet)
			}
			seen[addr] = true
		}
		equal(t, "at least 100 spares", len(addresses.Spare) >= 100, true)
	})

	t.Run("a server may have the probe port on loopback", func(t *testing.T) {
		jmx := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), cluster.ProbePort)
		a.startReady(t, puppet("jmx", "chatter", "listen", jmx.String()))
		equal(t, "the holder", holder(t, network, a.Addr()), a.Name)
		wantSummary(t, nodes, "links: 0 cut, 6 open")
	})

	t.Run("a node moves, and another takes its address", func(t *testing.T) {
		old, spare := a.Addr(), network.Addresses().Spare[0]
		a.startServer(t)
		for _, from := range []dialer{network, c} {
			equal(t, "the holder", holder(t, from, old), a.Name)
		}

		must(t, a.SetAddress(ctx, spare))
		equal(t, "the new address", a.Addr(), spare)
		wantTCP(t, network, a.at(mainPort), answered)
		wantUDP(t, c, a.at(mainPort), answered)
		wantTCP(t, network, netip.AddrPortFrom(old, mainPort), silent)

		// With no traffic to the address, only an announcement can change c's ARP entry.
		stale := arpEntry(t, c, old)
		must(t, b.SetAddress(ctx, old))
		eventually(t, "a peer hears of the move", func() bool { return arpEntry(t, c, old) != stale })
		for _, from := range []dialer{network, a, c} {
			equal(t, "the holder", holder(t, from, old), b.Name)
		}
		wantSummary(t, nodes, "links: 0 cut, 6 open")
		wantNoDefaultRoute(t, a)
	})

	t.Run("rules outlast a move", func(t *testing.T) {
		a.setRules(t, cluster.Rule{From: c.Addr(), Action: cluster.Drop})
		must(t, a.SetAddress(ctx, network.Addresses().Spare[1]))
		wantSummary(t, nodes, "links: 1 cut, 5 open")
	})

	t.Run("an address outside the subnet is refused", func(t *testing.T) {
		before := c.Addr()
		wantError(t, c.SetAddress(ctx, netip.MustParseAddr("192.0.2.1")), "not a host's address")
		equal(t, "the holder", holder(t, network, before), c.Name)
		equal(t, "the address", c.Addr(), before)
	})
}

// arpEntry returns the hardware address that a node has for addr.
func arpEntry(t *testing.T, n *node, addr netip.Addr) string {
	t.Helper()
	for line := range strings.Lines(n.read(t, "/proc/net/arp")) {
		if fields := strings.Fields(line); fields[0] == addr.String() {
			return fields[3]
		}
	}
	t.Fatalf("%s has no ARP entry for %s", n.Name, addr)
	return ""
}
