//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/results"
)

// From last night's failure to a short file, as a user gets there.
func TestACampaignsFindingIsReplayedAndShrunk(t *testing.T) {
	t.Parallel()
	need(t, "local")
	const signature = "etcd/linearizability/stale-read"
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for name, text := range map[string]string{
		"night.yaml": "runs: {scenario: long.yaml, seeds: 1}",
		"long.yaml":  "system: etcd\nset: {read: serializable}\nrate: 60\nsteps:\n- {partition: follower, when: 1s, for: 4s}\n- {delay: {nodes: all, by: 5ms}, for: 1s}",
		"known.yaml": "- {signature: " + signature + ", reason: by design}",
	} {
		if err := os.WriteFile(in(name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want := func(c *invocation, code int, text string) {
		t.Helper()
		if got := c.exit(); got != code || !strings.Contains(c.stdout.String(), text) {
			t.Fatalf("%v: exit %d, want %d and %q\n%s%s", c.Args[1:], got, code, text, &c.said, &c.stdout)
		}
	}

	night := []string{"campaign", in("night.yaml"), "--runtime", "local", "--replays", "0", "--out", in("night")}
	want(command(t, night...).start(), 1, "new: "+signature)
	want(command(t, append(night, "--known", in("known.yaml"))...).start(), 0, "known: "+signature)
	want(command(t, "report", in("night"), "--markdown").start(), 0, "campaign night: pass")

	runs, err := results.Find(in("night"))
	if err != nil {
		t.Fatal(err)
	}
	replay := command(t, "replay", runs[0].Dir).start()
	shrink := command(t, "shrink", runs[0].Dir, "--to", in("short.yaml")).start().until("simpler: ")
	if err := shrink.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	want(shrink, 0, "the search was cut short")
	want(replay, 1, "linearizability")
	if short, _ := os.ReadFile(in("short.yaml")); strings.Count(string(short), "\n  - ") > 1 || !strings.Contains(string(short), "expect: linearizability") {
		t.Errorf("the best scenario so far:\n%s", short)
	}
	want(command(t, "shrink", runs[0].Dir, "--to", in("short.yaml")).start(), 2, "")
}
