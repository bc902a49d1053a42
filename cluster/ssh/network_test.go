//go:build linux

package ssh_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
)

func TestConformance(t *testing.T) {
	l := needLab(t)
	runtime := runtimeOf(t, configOf("h1", "h2", "h3", "h4"))
	// The suite would skip a runtime that cannot log in.
	must(t, runtime.Available(t.Context()))
	clustertest.Conformance(t, runtime)
	for _, h := range l.hosts {
		h.wantClean(t)
	}
}

func TestRootAndSudoWithAPasswordAndUploadsOnce(t *testing.T) {
	l := needLab(t)
	config := configOf("root@h1", "bob@h2")
	config.Dir = "it's a=folder"
	wantError(t, runtimeOf(t, config).Available(t.Context()), "bob cannot use sudo", "SUNDER_SUDO_PASSWORD")

	config.SudoPassword = "open sesame"
	for _, want := range []int{2, 0} {
		var uploads []string
		network, err := runtimeOf(t, config).Create(t.Context(), cluster.Spec{
			Nodes: []string{"n1", "n2"}, Progress: func(news string) { uploads = append(uploads, news) },
		})
		must(t, err)
		must(t, network.Close(context.Background()))
		if len(uploads) != want {
			t.Errorf("want %d uploads, got %q", want, uploads)
		}
	}
	l.hosts[0].wantClean(t)
	l.hosts[1].wantClean(t)
}

func TestUnfitHostsAreRefused(t *testing.T) {
	l := needLab(t)
	spec := cluster.Spec{Nodes: []string{"n1", "n2"}}
	config := configOf("h1", "h2")

	// Left to run, this would be a cluster that does not form.
	l.hosts[1].run(t, "nft add table ip wall; nft 'add chain ip wall input { type filter hook input priority 0; }'; nft add rule ip wall input udp dport 7198 drop")
	defer l.hosts[1].run(t, "nft delete table ip wall")
	_, err := runtimeOf(t, config).Create(t.Context(), spec)
	wantError(t, err, "no packet gets to h2", "allow UDP port 7198")
	l.hosts[0].wantClean(t)
	l.hosts[1].wantClean(t)

	config.Dir = "/run/shared"
	l.hosts[0].run(t, "install -d -m 777 -o 4001 /run/shared")
	_, err = runtimeOf(t, config).Create(t.Context(), spec)
	wantError(t, err, "h1: use the directory /run/shared", "others can write to it")
}

// One host's connection goes silent during a partition, with no word to either end.
func TestALostConnectionLeavesTheHostClean(t *testing.T) {
	l := needLab(t)
	h, ctx := l.hosts[1], t.Context()
	before := h.settings(t)
	if !strings.Contains(before, "tcp dport 23 drop") {
		t.Fatalf("the host lacks its owner's rule:\n%s", before)
	}
	network, err := runtimeOf(t, configOf("h1", "h2")).Create(ctx, cluster.Spec{Nodes: []string{"n1", "n2"}})
	must(t, err)
	defer func() { must(t, network.Close(ctx)) }()
	var nodes []*cluster.Node
	lost := make(chan error, 2)
	for _, slot := range network.Slots() {
		node, err := cluster.Connect(ctx, slot, false, cluster.Hooks{Lost: func(err error) { lost <- err }})
		must(t, err)
		defer func() { _ = node.Close() }()
		nodes = append(nodes, node)
	}
	must(t, nodes[1].Start(ctx, cluster.Process{Name: "server", Path: "sleep", Args: []string{"1000"}}))
	for i, node := range nodes {
		must(t, node.SetRules(ctx, []cluster.Rule{{From: nodes[1-i].Addr(), Action: cluster.Drop}}))
	}
	if summary, err := cluster.Confirm(ctx, nodes); err != nil || summary != "links: 2 cut, 0 open" {
		t.Fatalf("the partition: %s, %v", summary, err)
	}
	if !slices.Contains(h.processes(), "4001 sleep 1000 ") {
		t.Errorf("the server does not run as ann: %q", h.processes())
	}
	if during := h.settings(t); during != before {
		t.Errorf("the partition changed the host from\n%s\nto\n%s", before, during)
	}

	must(t, sh("ip link set h2 nomaster"))
	defer func() { must(t, sh("ip link set h2 master lab")) }()
	h.wantClean(t)
	if after := h.settings(t); after != before {
		t.Errorf("the run changed the host from\n%s\nto\n%s", before, after)
	}
	if !soon(func() bool { return len(lost) > 0 }) {
		t.Fatal("the controller did not notice")
	}
	wantError(t, <-lost, "n2: ")
}
