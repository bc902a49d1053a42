package patroni_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results"
)

// lateStreaming holds a standby once, after it has opened for reads and before it streams.
// The quotes keep a log line that repeats the command from reading "standby held".
const lateStreaming = `recovery_conf: {restore_command: "sleep 1; grep -q ready postmaster.pid && mkdir held && echo 'standby' held >&2 && sleep 12; false"}`

// withLateStandbys copies the example, adds lateStreaming, and returns the path of the system file.
func withLateStandbys(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "patroni.yaml")
	system, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	const section = "\n          postgresql:\n"
	late := strings.Replace(string(system), section, section+"            "+lateStreaming+"\n", 1)
	if late == string(system) {
		t.Fatalf("patroni.yaml has no %q", section)
	}
	if err := os.WriteFile(path, []byte(late), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A failover to a standby that lacks the table would stop every client, and hide the lost writes.
func TestFaultsWaitUntilTheStandbysStream(t *testing.T) {
	// A synchronous commit would wait for a standby by itself.
	const scenario = "{system: %q, set: {replication: asynchronous, postgresql: %s}, steps: [{pause: leader, for: 1s}]}"
	r := sundertest.Pass(t, fmt.Sprintf(scenario, withLateStandbys(t), installed(t)), harness.Options{})
	if t.Failed() {
		return
	}
	h, err := results.Folder{Dir: r.Dir}.History()
	if err != nil {
		t.Fatal(err)
	}
	faults := h.Events[slices.IndexFunc(h.Events, func(e history.Event) bool { return e.Phase == history.PhaseFaults })].Time

	var held bool
	streaming := map[string]bool{}
	for _, node := range []string{"n1", "n2", "n3"} {
		log := logOf(t, r, node)
		held = held || strings.Contains(log, "standby held")
		for line := range strings.Lines(log) {
			// A line is stamped when sunder reads it, which on a busy machine is a little late.
			var at float64
			if _, err := fmt.Sscan(line, &at); err == nil && at < faults.Seconds()+5 && strings.Contains(line, "started streaming WAL") {
				streaming[node] = true
			}
		}
	}
	if !held {
		t.Error("no standby was held, so the run shows nothing")
	}
	if len(streaming) != 2 {
		t.Errorf("the faults began at %v, when only these standbys streamed: %v", faults, streaming)
	}
}
