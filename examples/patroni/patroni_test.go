package patroni_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results"

	_ "embed"
)

//go:embed whole-node.yaml
var wholeNode string

func TestMain(m *testing.M) { sundertest.Main(m) }

// fault is a step of the plan, from when it had taken effect until its heal began.
type fault struct {
	node     string
	from, to time.Duration
}

func faultsOf(h *history.History) map[string]*fault {
	byVerb, byID := map[string]*fault{}, map[int]*fault{}
	for _, e := range h.Events {
		switch s := e.Step; {
		case s == nil:
		case s.Lasts && s.Outcome == history.OK:
			byVerb[s.Verb] = &fault{node: s.Nodes[0], from: e.Time}
			byID[s.ID] = byVerb[s.Verb]
		case s.Undoes != 0 && s.Outcome == history.Begin:
			byID[s.Undoes].to = e.Time
		}
	}
	return byVerb
}

// during counts the operations that began under the fault, and those of them that succeeded under it.
func (f *fault) during(h *history.History) (tried, served int) {
	began := map[int]time.Duration{}
	for _, e := range h.Events {
		switch op := e.Op; {
		case op == nil || e.Time < f.from || e.Time > f.to:
		case op.Outcome == history.Begin:
			began[op.Process] = e.Time
			tried++
		case op.Outcome == history.OK && began[op.Process] > 0:
			served++
		}
	}
	return tried, served
}

// installed returns PostgreSQL's major version, or skips the test.
func installed(t *testing.T) string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // fails only on a bad pattern
	for _, program := range []string{"patroni", "etcd"} {
		if _, err := exec.LookPath(program); err != nil || len(found) == 0 {
			t.Skip("needs the Debian packages that patroni.yaml names")
		}
	}
	return filepath.Base(strings.TrimSuffix(found[0], "/bin/postgres"))
}

func logOf(t *testing.T, r results.Result, node string) string {
	log, err := os.ReadFile(filepath.Join(r.Dir, "nodes", node, "patroni.log"))
	if err != nil {
		t.Fatal(err)
	}
	return string(log)
}

func TestFaultsReachPostgreSQL(t *testing.T) {
	r := sundertest.Pass(t, wholeNode+"set: {postgresql: "+installed(t)+"}", harness.Options{})
	h, err := results.Folder{Dir: r.Dir}.History()
	if err != nil {
		t.Fatal(err)
	}
	if t.Failed() {
		return
	}
	faults := faultsOf(h)

	// All SQL goes to the primary, and the faults are too short for a failover.
	for _, verb := range []string{"pause", "kill"} {
		if tried, served := faults[verb].during(h); tried == 0 || served > 0 {
			t.Errorf("%d of %d operations succeeded during the %s", served, tried, verb)
		}
	}
	// Patroni would have adopted a database that was still running.
	if !strings.Contains(logOf(t, r, faults["kill"].node), "doing crash recovery") {
		t.Error("PostgreSQL did not recover from a crash after the kill")
	}

	// PostgreSQL's lines go on with its time, as in "2027-01-31 12:00:00.000 UTC [57] LOG:".
	var ahead int
	for line := range strings.Lines(logOf(t, r, faults["clock-jump"].node)) {
		if words := strings.Fields(line); len(words) > 3 && words[3] == "UTC" {
			at, err := time.Parse(time.DateTime, words[1]+" "+words[2])
			if err == nil && at.Sub(h.Header.Started).Round(time.Hour) == 48*time.Hour {
				ahead++
			}
		}
	}
	if ahead == 0 {
		t.Error("no line of PostgreSQL's log is 48 hours ahead")
	}
}
