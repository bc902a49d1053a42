package campaign_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign"
)

func TestRandomPlansAreValidAndVaried(t *testing.T) {
	c, err := expand("runs: {system: [etcd, consul], set: {pre-vote: true}}")
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	const rounds = 60
	for run, err := range c.Cases(1, campaign.Shard{}, rounds) {
		if err != nil || len(run.Scenario.Steps) == 0 || run.Scenario.Set["pre-vote"] != "true" {
			t.Fatalf("%s, round %d: %v", run.Cell, run.Round, err)
		}
		all.Write(run.Scenario.Marshal())
	}
	for _, part := range []string{"nodes: 3", "nodes: 5", "snapshot-count", "workload: register\n", "- partition:", "- leave:", "- drain:"} {
		if n := strings.Count(all.String(), part); n == 0 || !strings.HasPrefix(part, "-") && n > rounds {
			t.Errorf("%q came up %d times", part, n)
		}
	}
	if strings.Contains(all.String(), "- clone:") {
		t.Error("an operator error was drawn unasked")
	}
}

func TestBadCampaignsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: x":                                           `c.yaml: the campaign has no runs`,
		"format: 2\nlater: 1":                               `c.yaml:1: campaign format 2 is newer`,
		"runs:\n- etcd\n- consol":                           `c.yaml:3: unknown system "consol": did you mean "consul"?`,
		"runs:\n- system: etcd\n  versions: 3":              `c.yaml:3: unknown key "versions": did you mean "version"?`,
		"runs:\n- {system: etcd, nemesis: kil}":             `c.yaml:2: unknown fault "kil"`,
		"runs:\n- {system: etcd, workload: register+sets}":  `c.yaml:2: unknown workload "sets"`,
		"runs:\n- {system: etcd, nodes: [3, 0]}":            `c.yaml:2: a run needs at least one server`,
		"runs:\n- {system: etcd, nodes: 1, nemesis: leave}": `c.yaml:2: no fault of "leave" fits`,
		"runs:\n- {system: etcd, scenario: sound}":          `c.yaml:2: an entry names either`,
		"runs:\n- {system: etcd, seeds: 0}":                 `c.yaml:2: "seeds" is a number of runs`,
		"runs:\n- {scenario: 'x*'}":                         `c.yaml:2: no built-in scenario matches "x*"`,
		"runs: etcd\nknown:\n- signature: a/b/c":            `c.yaml:3: a/b/c has no "reason"`,
		"runs: etcd\nknown:\n- reason: r\n  signature: a":   `c.yaml:4: "a" is not a signature`,
		"runs: etcd\nknown:\n- expires: 01/02/2027":         `c.yaml:3: "01/02/2027" is not a date`,
	} {
		if _, err := expand(text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestOneBinaryCannotStandForTwoVersions(t *testing.T) {
	binary := harness.Binary{Path: "etcd"}
	if _, err := expand("runs: etcd", binary); err != nil {
		t.Error(err)
	}
	if _, err := expand("runs: {scenario: buggy, control: true}", binary); !strings.Contains(fmt.Sprint(err), "supply one server") {
		t.Errorf("got %v", err)
	}
}

func TestAFileOfKnownSignaturesMayBeEmpty(t *testing.T) {
	for _, text := range []string{"", "# none yet\n", "known:\n", "[]"} {
		if known, err := campaign.ParseKnown("k.yaml", strings.NewReader(text)); err != nil || len(known) > 0 {
			t.Errorf("%q: got %v, %v", text, known, err)
		}
	}
}

func TestSizesAndShards(t *testing.T) {
	for text, want := range map[string]int64{"500MB": 500e6, "2 GiB": 2 << 30, "1.5g": 1.5e9, "0B": 0, "500": -1, "-1GB": -1, "1XB": -1} {
		if got, err := campaign.ParseSize(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for text, valid := range map[string]bool{"1/1": true, "3/3": true, "0/3": false, "4/3": false, "3": false, "a/b": false} {
		if _, err := campaign.ParseShard(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
