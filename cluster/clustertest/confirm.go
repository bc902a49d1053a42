//go:build linux

package clustertest

import (
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

func wantSummary(t *testing.T, nodes []*node, want string) {
	t.Helper()
	summary, err := cluster.Confirm(t.Context(), handles(nodes))
	must(t, err)
	equal(t, "the summary", summary, want)
}

func testConfirm(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 2)
	a, b, ctx := nodes[0], nodes[1], t.Context()
	b.startServer(t)

	t.Run("a rule that did not take effect is found", func(t *testing.T) {
		for _, test := range []struct {
			rule cluster.Rule
			want string
		}{
			{cluster.Rule{Action: cluster.Drop}, "link n1 -> n2 ("},
			{cluster.Rule{Action: cluster.Reset, Protocol: cluster.UDP}, "link n1 -> n2 (udp) should be cut"},
			{cluster.Rule{Action: cluster.Drop, Protocol: cluster.TCP, Ports: []uint16{mainPort}}, "link n1 -> n2 (tcp port 4001) should be cut"},
		} {
			test.rule.From = a.Addr()
			b.setRules(t, test.rule)
			_, err := cluster.Confirm(ctx, handles(nodes))
			must(t, err)
			b.play(t, "sabotage")
			_, err = cluster.Confirm(ctx, handles(nodes))
			wantError(t, err, test.want)
		}
	})

	t.Run("servers see no probes", func(t *testing.T) {
		b.setRules(t, cluster.Rule{From: a.Addr(), Ports: []uint16{mainPort}, Action: cluster.Drop})
		b.setRules(t)
		wantSummary(t, nodes, "links: 0 cut, 2 open")
		receipt := wantUDP(t, a, b.at(mainPort), answered)
		b.awaitLine(t, "server", receipt)
		equal(t, "the server's first lines", strings.Join(b.lines("server")[:2], ","), "ready,"+receipt)
	})

	t.Run("links from the client", func(t *testing.T) {
		client := network.Addresses().Client
		a.setRules(t, cluster.Rule{From: client, Action: cluster.Drop})
		b.setRules(t, cluster.Rule{From: client, Ports: []uint16{mainPort}, Action: cluster.Reset})
		summary, err := cluster.ConfirmClient(ctx, network, handles(nodes))
		must(t, err)
		equal(t, "the summary", summary, "links: 1 cut, 1 partly cut, 0 open")
		wantTCP(t, network, b.at(mainPort), refused)
		wantTCP(t, network, b.at(otherPort), answered)

		a.play(t, "sabotage")
		_, err = cluster.ConfirmClient(ctx, network, handles(nodes))
		wantError(t, err, "link client -> n1 (tcp) should be cut")
	})

	t.Run("a heal that did not take effect is found", func(t *testing.T) {
		a.setRules(t)
		b.setRules(t)
		b.play(t, "wall")
		_, err := cluster.Confirm(ctx, handles(nodes))
		wantError(t, err, "link n1 -> n2 (tcp) should be open, but is cut")
	})
}
