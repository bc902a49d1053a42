package systems_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

// folderOf writes files, given as name and content in turn.
func folderOf(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// tailor configures a system, and returns all that a node would be started with, without white space.
func tailor(t *testing.T, system systems.System, c systems.Config) (systems.Tailoring, history.Rules, string) {
	t.Helper()
	c.Voters = 3
	adapter, err := system.Configure(c)
	if err != nil {
		t.Fatal(err)
	}
	self := history.Identity{Node: "n1", Name: "n1", Kind: "server", Addr: "127.0.0.2"}
	setup, err := adapter.Launch(systems.Launch{Self: self, DataDir: "/data", ConfigDir: "/config", Program: filepath.Base})
	if err != nil {
		t.Fatal(err)
	}
	given := strings.Join(setup.Processes[0].Args, " ")
	for _, f := range setup.Files {
		given += string(f.Data)
	}
	return adapter.(systems.Tailored).Tailoring(), adapter.Rules(), strings.Join(strings.Fields(given), "")
}

func wantGiven(t *testing.T, given string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(given, text) {
			t.Errorf("the node is not given %s:\n%s", text, given)
		}
	}
	if strings.Contains(given, "dropped") {
		t.Errorf("the node is given what should be dropped:\n%s", given)
	}
}

func wantKeys(t *testing.T, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("listed %q, want %s", got, want)
	}
}

func TestAnEtcdFileGoesUnderTheRunsSettings(t *testing.T) {
	dir := folderOf(t, "etcd.yaml", "\ufeff"+strings.ReplaceAll(`name: dropped
Data-Dir: /dropped
wal-dir:
proxy: off
discovery-srv: dropped.invalid
experimental-distributed-tracing-address: dropped.invalid:4317
election-timeout: 5000
quota-backend-bytes: 8589934592
snapshot-count: 10000
peer-transport-security: {cert-file: /dropped.pem, auto-tls: false}
`, "\n", "\r\n"))
	tailoring, rules, given := tailor(t, etcd.System(), systems.Config{
		Path:  filepath.Join(dir, "etcd.yaml"),
		Extra: []systems.KeyValue{{Key: "snapshot-count", Value: "7"}, {Key: "grpc-keepalive-timeout", Value: "2s"}},
	})
	wantGiven(t, given, `"name":"n1"`, `"quota-backend-bytes":8589934592`, `"snapshot-count":7`, `"grpc-keepalive-timeout":2000000000`, `https://127.0.0.2:2380`)
	wantKeys(t, tailoring.Overridden, "data-dir name peer-transport-security snapshot-count")
	wantKeys(t, tailoring.TurnedOff, "discovery-srv experimental-distributed-tracing-address")
	if !tailoring.Secure || tailoring.SecureFor != "peer-transport-security.cert-file" {
		t.Errorf("the file names a certificate, and the run is %+v", tailoring)
	}
	if rules.Window <= 10*time.Second || tailoring.Pace.LongFault <= 10*time.Second {
		t.Errorf("an election takes up to 10 s, with a window of %v and faults of %v", rules.Window, tailoring.Pace.LongFault)
	}
}

func TestAConsulFolderGoesUnderTheRunsSettings(t *testing.T) {
	dir := folderOf(t, "README", "no configuration", "empty.hcl", "", "a.hcl", `
datacenter = "East"
Retry_Join = ["provider=dropped secret_access_key=dropped-key"]
recursors  = ["dropped.invalid"]
encrypt    = "dropped-gossip"
acl { enabled = false }
telemetry {
  statsd_address   = "dropped.invalid:8125"
  disable_hostname = true
}
connect {
  ca_provider = "vault"
  ca_config { token = "dropped-token" }
}
service { name = "dropped" }
service { name = "dropped too" }
autopilot { cleanup_dead_servers = true }
`, "b.json", `{"autopilot": {"cleanup_dead_servers": false}, "raft_snapshot_threshold": "dropped", "performance": {"raft_multiplier": 10}}`)
	config := systems.Config{Path: dir, Extra: []systems.KeyValue{{Key: "raft_snapshot_threshold", Value: "7"}}}
	tailoring, rules, given := tailor(t, consul.System(), config)
	wantGiven(t, given, `"datacenter":"east"`, `"disable_hostname":true`, `"raft_snapshot_threshold":7`, `"encrypt":`)
	wantKeys(t, tailoring.Overridden, "encrypt raft_snapshot_threshold")
	wantKeys(t, tailoring.TurnedOff, "connect.ca_config connect.ca_provider recursors retry_join service telemetry.statsd_address")
	for _, secret := range []string{"dropped-key", "dropped-gossip", "dropped-token"} {
		if !slices.Contains(tailoring.Secrets, secret) {
			t.Errorf("%s is not known as a secret", secret)
		}
	}
	if tailoring.Secure || rules.EvictsUnreachable || rules.Deadline != 240*time.Second {
		t.Errorf("secure: %v, with the rules %+v", tailoring.Secure, rules)
	}

	const cleanUp = "autopilot.cleanup_dead_servers"
	config.Own, config.Stated = map[string]string{cleanUp: "true"}, []string{cleanUp}
	if _, rules, given := tailor(t, consul.System(), config); !rules.EvictsUnreachable || strings.Contains(given, `"cleanup_dead_servers":false`) {
		t.Errorf("--set did not win over the file:\n%s", given)
	}
}

func TestConsulIsRefusedItsGRPCPortOnlyForTheUsersOwnCertificate(t *testing.T) {
	for text, kept := range map[string]bool{"acl { enabled = true }": false, `cert_file = "/own.pem"`: true} {
		_, _, given := tailor(t, consul.System(), systems.Config{Path: folderOf(t, "a.hcl", "ports { grpc = 8502 }\n"+text)})
		if strings.Contains(given, `"grpc":8502`) != kept {
			t.Errorf("with %s the node is given %s", text, given)
		}
	}
}

func TestAFileThatCannotBeParsedIsNotQuoted(t *testing.T) {
	for _, c := range []struct {
		system     systems.System
		text, want string
	}{
		{etcd.System(), "name: a\ninitial-cluster-token: *s3cret\n", "not valid YAML"},
		{etcd.System(), "ETCD_INITIAL_CLUSTER_TOKEN=s3cret\n", "etcd --config-file"},
		{etcd.System(), "\n", "the file is empty"},
		{consul.System(), "server = true\nencrypt = s3cret\n", "line 2"},
		{consul.System(), "{\n\"encrypt\": s3cret}", "line 2"},
		{consul.System(), "\na = " + strings.Repeat("[", 40_000), "line 2: the file nests deeper than 64 levels"},
		{consul.System(), strings.Repeat("a {", 1000), "line 1: the file nests deeper"},
		{consul.System(), strings.Repeat("a /* */ ", 20_000) + "{}", "line 1: the file nests deeper"},
		{consul.System(), strings.Repeat(`{"a":`, 65) + "1" + strings.Repeat("}", 65), "the file nests deeper"},
		{consul.System(), "a = " + strings.Repeat("[", 64), "not valid HCL"},
		{consul.System(), "a = ]]}}\"", "not valid HCL"},
		{consul.System(), "autopilot { min_quorum = 5 }", "--nodes 5"},
	} {
		_, err := c.system.Configure(systems.Config{Path: filepath.Join(folderOf(t, "file", c.text), "file"), Voters: 3})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.80q: got %v, want %q", c.text, err, c.want)
		}
	}
}
