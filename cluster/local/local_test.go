//go:build linux

package local

import (
	"context"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/internal/expect"
)

func TestMain(m *testing.M) {
	cluster.Main()
	if mode := os.Getenv(controllerVariable); mode != "" {
		standInController(mode)
	}
	os.Exit(m.Run())
}

func TestConformance(t *testing.T) { clustertest.Conformance(t, New()) }

func BenchmarkLinks(b *testing.B) { clustertest.Benchmark(b, New()) }

var must, wantError = expect.NoError, expect.Error

func names(count int) []string {
	var all []string
	for i := range count {
		all = append(all, fmt.Sprintf("n%d", i+1))
	}
	return all
}

func create(t *testing.T, spec cluster.Spec) *network {
	t.Helper()
	clustertest.Need(t, New())
	created, err := New().Create(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, created.Close(context.Background())) })
	return created.(*network)
}

func attach(t *testing.T, slot cluster.Slot, hooks cluster.Hooks) *cluster.Node {
	t.Helper()
	node, err := cluster.Connect(t.Context(), slot, false, hooks)
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	return node
}

func TestBadSpecs(t *testing.T) {
	one := names(1)
	for want, spec := range map[string]cluster.Spec{
		"not 0":                  {},
		"not 65":                 {Nodes: names(65)},
		"is not a hostname":      {Nodes: []string{"a b"}},
		"two nodes are named n1": {Nodes: []string{"n1", "n1"}},
		"cannot run an image":    {Nodes: one, Image: "etcd"},
		"is not a file name":     {Nodes: one, Programs: []cluster.Program{{Name: "../x", Path: "/bin/sh"}}},
		"program etcd":           {Nodes: one, Programs: []cluster.Program{{Name: "etcd", Path: "/no/such/file"}}},
		"the agent":              {Nodes: one, Agent: "/no/such/file"},
	} {
		_, err := New().Create(t.Context(), spec)
		wantError(t, err, want)
	}
}

func TestEveryLinkOfTheLargestNetworkWorks(t *testing.T) {
	var nodes []*cluster.Node
	for _, slot := range create(t, cluster.Spec{Nodes: names(maxSlots)}).Slots() {
		nodes = append(nodes, attach(t, slot, cluster.Hooks{}))
	}
	summary, err := cluster.Confirm(t.Context(), nodes)
	must(t, err)
	if want := "links: 0 cut, 4032 open"; summary != want {
		t.Errorf("got %q, want %q", summary, want)
	}
}

func TestTheUsersEnvironmentStaysOutside(t *testing.T) {
	t.Setenv("ETCD_NAME", "leak")
	t.Setenv("https_proxy", "leak")
	node := attach(t, create(t, cluster.Spec{Nodes: names(1)}).Slots()[0], cluster.Hooks{})
	out, err := node.Run(t.Context(), cluster.Process{Path: "env"})
	must(t, err)
	if env := string(out.Stdout); !strings.Contains(env, "PATH=") || strings.Contains(env, "leak") || strings.Contains(env, "SUNDER") {
		t.Errorf("the environment is:\n%s", env)
	}
}

func TestTheHostsFilesAreSeenButNotChanged(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "precious")
	must(t, os.WriteFile(file, []byte("data"), 0o600))
	node := attach(t, create(t, cluster.Spec{Nodes: names(1)}).Slots()[0], cluster.Hooks{})
	wantError(t, node.RemoveAll(t.Context(), dir), "the node's own")
	wantError(t, node.WriteFile(t.Context(), "../.."+file, nil, 0o600), "the node's own")
	if content, err := node.ReadFile(t.Context(), file); err != nil || string(content) != "data" {
		t.Errorf("the file holds %q: %v", content, err)
	}
}

func TestAnAgentRefusesANetworkThatIsNotItsSlots(t *testing.T) {
	slot := create(t, cluster.Spec{Nodes: names(1)}).Slots()[0]
	slot.Addr = netip.MustParseAddr("192.0.2.1")
	_, err := cluster.Connect(t.Context(), slot, false, cluster.Hooks{})
	wantError(t, err, "this is not a node")
}

func TestAdvice(t *testing.T) {
	set := func(name, value string) fs.FS { return fstest.MapFS{name: {Data: []byte(value + "\n")}} }
	apparmor := set("kernel/apparmor_restrict_unprivileged_userns", "1")
	for _, test := range []struct {
		err     error
		sysctls fs.FS
		root    bool
		want    string
	}{
		{syscall.EPERM, apparmor, false, "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"},
		{syscall.EPERM, apparmor, true, "inside a container"},
		{syscall.EPERM, set("kernel/unprivileged_userns_clone", "0"), false, "kernel.unprivileged_userns_clone=1"},
		{syscall.ENOSPC, set("user/max_user_namespaces", "0"), true, "user.max_user_namespaces=15000"},
		{syscall.ENOSPC, set("user/max_user_namespaces", "10"), true, "too many namespaces"},
		{syscall.EOPNOTSUPP, apparmor, false, "modprobe"},
	} {
		if got := adviceFor(test.err, test.sysctls, test.root); !strings.Contains(got, test.want) {
			t.Errorf("for %v got %q, want %q", test.err, got, test.want)
		}
	}
	if got := adviceFor(syscall.ENOENT, apparmor, false); got != "" {
		t.Errorf("an unrelated error got the advice %q", got)
	}
}
