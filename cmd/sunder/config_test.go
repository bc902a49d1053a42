//go:build linux

package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/results"
)

// leak matches what the tests plant, and the body of a private key.
var leak = regexp.MustCompile(`planted-\w+|PRIVATE KEY-----\s+[\w/+]{20}`)

func ownConfig(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantNoLeak searches what a command printed and wrote.
func (c *invocation) wantNoLeak() {
	c.t.Helper()
	if found := leak.FindString(c.said.String() + c.stdout.String()); found != "" {
		c.t.Errorf("%v printed %q", c.Args[1], found)
	}
	if err := filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "image" {
			return fs.SkipDir // an export's programs
		}
		if err != nil || !entry.Type().IsRegular() || entry.Name() == results.DataArchive {
			return err
		}
		data, err := os.ReadFile(path)
		if found := leak.Find(data); found != nil {
			c.t.Errorf("%s holds %q", path, found)
		}
		return err
	}); err != nil {
		c.t.Error(err)
	}
}

// ends runs a command that must leak nothing, and end with a code and with some words.
func (c *invocation) ends(code int, words ...string) *invocation {
	c.t.Helper()
	got := c.start().exit()
	for _, word := range words {
		if said := c.said.String() + c.stdout.String(); got != code || !strings.Contains(said, word) {
			c.t.Errorf("%v: exit %d, want %d and %q\n%s", c.Args[1:], got, code, word, said)
		}
	}
	c.wantNoLeak()
	return c
}

func wantInFile(t *testing.T, path, text string) {
	t.Helper()
	if data, err := os.ReadFile(path); err != nil || !bytes.Contains(data, []byte(text)) {
		t.Errorf("%s lacks %q: %v", path, text, err)
	}
}

func TestPlantedSecretsReachNoOutput(t *testing.T) {
	t.Parallel()
	need(t, "local")
	const text = `initial-cluster-token: planted-file
discovery-config: {auth: {password: planted-discovery}}
client-transport-security: {cert-file: /etc/etcd/server.pem}
vendor: {api-key: planted-unknown}
`
	config := ownConfig(t, "etcd.yaml", text)
	const setting = "--set=auth-token=jwt,password=planted-flag"
	c := command(t, "run", "etcd-stale-read", "--runtime", "local", "--config", config, setting, "--set=discovery-user=root:planted-user", "--save-data", "--json")
	r, _ := c.start().result(1)
	c.wantNoLeak()
	if !r.Secure || r.Config == nil || strings.Join(r.Config.TurnedOff, " ") != "discovery-config discovery-user" {
		t.Errorf("secure: %v, config: %+v", r.Secure, r.Config)
	}
	for file, text := range map[string]string{
		"nodes/n1/etcd.log":                  `"initial-cluster-token":"[redacted]"`,
		"evidence/n1/etcd.json":              `"api-key": "[redacted]"`,
		"evidence/n1/goroutines.txt":         "go.etcd.io/etcd/server",
		"evidence/n1/" + results.DataArchive: "\x1f\x8b",
		"evidence/README.txt":                "NOT redacted",
		"report.html":                        `href="evidence/n1/goroutines.txt"`,
	} {
		wantInFile(t, filepath.Join(r.Dir, file), text)
	}

	command(t, "replay", r.Dir).ends(2, "give it again with --set auth-token=VALUE")
	command(t, "campaign", "etcd", "--runtime", "local", "--config", config, setting, "--dry-run").ends(0, "[redacted]")
	export := command(t, "compose", r.Dir, setting, "--to", "export").ends(0, "leaves out the secret setting auth-token")
	wantInFile(t, filepath.Join(export.Dir, "export", "config", "etcd.yaml.json"), `"initial-cluster-token": "[redacted]"`)
	wantInFile(t, filepath.Join(export.Dir, "export", "scenario.yaml"), "secure: true")

	if err := os.WriteFile(config, []byte(text+"pre-vote: false\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	command(t, "replay", r.Dir, setting).ends(2, "is not the configuration that the run had")
	if err := os.Remove(config); err != nil {
		t.Fatal(err)
	}
	command(t, "shrink", r.Dir, setting).ends(2, "give it with --config")
}

func TestPlantedSecretsOfConsulReachNoOutput(t *testing.T) {
	t.Parallel()
	need(t, "local")
	config := ownConfig(t, "consul.hcl", `
encrypt = "planted-gossip"
acl {
  enabled = true
  tokens { agent = "planted-agent" }
}
retry_join = ["provider=aws secret_access_key=planted-cloud"]
telemetry { circonus_api_token = "planted-telemetry" }
node_meta { api_token = "planted-meta" }
`)
	c := command(t, "run", "consul-stale-read", "--runtime", "local", "--config", config, "--json")
	r, _ := c.start().result(1)
	c.wantNoLeak()
	if !r.Secure || r.Config == nil || !slices.Contains(r.Config.TurnedOff, "retry_join") {
		t.Errorf("secure: %v, config: %+v", r.Secure, r.Config)
	}
	wantInFile(t, filepath.Join(r.Dir, "evidence", "n1", "001-consul.hcl.json"), `"api_token": "[redacted]"`)
	wantInFile(t, filepath.Join(r.Dir, "evidence", "n1", "goroutines.txt"), "hashicorp/consul/agent")
	command(t, "compose", r.Dir, "--to", "export").ends(0, "export")
}

func TestWhatIsNoConfigurationOfEtcdIsRefused(t *testing.T) {
	t.Parallel()
	need(t, "local")
	manifest := ownConfig(t, "etcd.yaml", "apiVersion: v1\nkind: Pod\nspec: {containers: [{env: [{name: PASSWORD, value: planted-env}]}]}")
	command(t, "run", "etcd", "--runtime", "local", "--config", manifest).ends(2, "Kubernetes manifest")
}

// A drain gives a node a new address, or a successor, and each needs a certificate.
func TestASecureClusterBearsFaults(t *testing.T) {
	t.Parallel()
	need(t, "local")
	r, _ := command(t, "run", "etcd", "--runtime", "local", "--secure", "--nemesis", "partition,kill,drain", "--rate", "40", "--seed", "1",
		"--set", "auto-compaction-retention=1h", "--json").start().result(0)
	if !r.Secure || len(r.Faults) < 3 {
		t.Errorf("secure: %v, faults: %+v", r.Secure, r.Faults)
	}
}

func TestARejectedConfigurationEndsWithTheServersWords(t *testing.T) {
	t.Parallel()
	need(t, "local")
	for _, c := range []struct{ system, text, setting, want string }{
		{"etcd", "heartbeat-interval: 900", "pre-vote=true", "should be at least as 5 times"},
		{"etcd", "log-level: planted-token\ninitial-cluster-token: planted-token", "pre-vote=true", "[redacted]"},
		{"etcd", "{}", "snapshot-cuont=1", "flag provided but not defined: -snapshot-cuont"},
		{"consul", "raft_snapshot_treshold = 1", "log_level=info", "invalid config key raft_snapshot_treshold"},
		{"consul", "acl { tokens { agent = \"planted-token\" } }\nraft_snapshot_interval = \"planted-token\"", "log_level=info", `invalid duration: "[redacted]"`},
	} {
		command(t, "run", c.system, "--runtime", "local", "--config", ownConfig(t, "own", c.text), "--set", c.setting).ends(4, "would not start", c.want)
	}
}
