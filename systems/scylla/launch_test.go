package scylla

import (
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
)

// configured takes settings as the harness does, the adapter's own and the rest.
func configured(topology, group0 string, extra ...systems.KeyValue) (systems.Adapter, error) {
	return configure(systems.Config{Own: map[string]string{"topology": topology, "group0": group0}, Extra: extra})
}

var three = []history.Identity{{ID: "A", Addr: "10.0.0.1"}, {ID: "B", Addr: "10.0.0.2"}, {ID: "C", Addr: "10.0.0.3"}}

func launchOf(version string, founder bool, replaces *history.Identity) systems.Launch {
	return systems.Launch{
		Self: history.Identity{Addr: "10.0.0.3", Version: version}, Members: three, Founder: founder, Replaces: replaces,
		Program: func(name string) string { return name },
	}
}

func TestOptionsFollowTheVersion(t *testing.T) {
	for name, c := range map[string]struct {
		topology, group0 string
		launch           systems.Launch
		want             []string
		unwanted         string
	}{
		"a founder":           {"default", "true", launchOf("v6.2.3", true, nil), []string{"seeds: 10.0.0.1\n"}, "force_"},
		"a newcomer":          {"default", "true", launchOf("v6.2.3", false, nil), []string{"10.0.0.1,10.0.0.2"}, "replace"},
		"a successor at 5.2":  {"default", "true", launchOf("v5.2.0-rc1", false, &three[0]), []string{"replace_node_first_boot: A", "management: true"}, "10.0.0.1"},
		"a successor at 5.1":  {"default", "false", launchOf("v5.1.19", false, &three[0]), []string{"replace_address_first_boot: 10.0.0.1"}, "replace_node"},
		"gossip at 6.2":       {"gossip", "true", launchOf("v6.2.3", true, nil), []string{"force_gossip_topology_changes: true"}, "schema"},
		"a removal repairs":   {"default", "true", launchOf("v2023.1.1", true, nil), []string{"node_ops: replace,removenode"}, "gossip"},
		"all changes repair":  {"gossip", "true", launchOf("v2024.1.1", true, nil), []string{"force_schema_commit_log: true"}, "_ops"},
		"gossip needs no key": {"gossip", "true", launchOf("v5.2.0", true, nil), []string{"force_schema_commit_log: true"}, "gossip"},
	} {
		t.Run(name, func(t *testing.T) {
			adapter, err := configured(c.topology, c.group0)
			expect.NoError(t, err)
			setup, err := adapter.Launch(c.launch)
			expect.NoError(t, err)
			text := string(setup.Files[0].Data)
			if slices.ContainsFunc(c.want, func(s string) bool { return !strings.Contains(text, s) }) || strings.Contains(text, c.unwanted) {
				t.Errorf("want %q and no %q in\n%s", c.want, c.unwanted, text)
			}
		})
	}
}

func TestGroup0MustFitTheVersion(t *testing.T) {
	for version, group0 := range map[string]string{"v5.1.19": "true", "v6.0.0": "false"} {
		adapter, err := configured("default", group0)
		expect.NoError(t, err)
		if _, err := adapter.Launch(launchOf(version, true, nil)); err == nil || !strings.Contains(err.Error(), "group0=false") {
			t.Errorf("%s with group0=%s gave %v, want an error that names the setting", version, group0, err)
		}
	}
}

func TestGossipTopologyIsRefusedWhereItWouldBeIgnored(t *testing.T) {
	adapter, err := configured("gossip", "true")
	expect.NoError(t, err)
	_, err = adapter.Launch(launchOf("v2026.2.0", true, nil))
	expect.Error(t, err, "leave out topology=gossip")
}

func TestPassedFlags(t *testing.T) {
	adapter, err := configured("default", "true", systems.KeyValue{Key: "smp", Value: "2"}, systems.KeyValue{Key: "ring_delay_ms", Value: "0"})
	expect.NoError(t, err)
	setup, err := adapter.Launch(launchOf("v6.2.3", true, nil))
	expect.NoError(t, err)
	args := setup.Processes[0].Args
	if !slices.Contains(args, "--smp=2") || slices.Contains(args, "--smp=1") || !slices.Contains(args, "--ring-delay-ms=0") {
		t.Errorf("got %q, want the user's flags in place of the defaults", args)
	}
	if _, err := configured("default", "true", systems.KeyValue{Key: "listen_address", Value: "10.0.0.9"}); err == nil {
		t.Error("a setting may move a node")
	}
}
