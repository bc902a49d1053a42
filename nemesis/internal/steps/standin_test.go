//go:build linux

package steps_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/results"
)

// The stand-in is a set that all nodes keep in one file, so it is correct under
// any fault. It is this test binary, and each node runs it twice: as "server",
// and as "sidecar", which does nothing.
const standInSystem = `
programs: [{name: stand-in, command: %[1]q}]
processes:
  - name: server
    run: [stand-in, %[2]s, %[3]q, "{{range .Members}}{{.Name}} {{end}}"]
  - name: sidecar
    run: [stand-in, idle]
rules: {fixed-members: true}
peer-ports: [8080]
serve: GET :8080/members
views:
  - {%[4]s, members: "*", name: name}
set:
  add: POST :8080/add?key={{.Key}}&value={{.Value}}
  read: GET :8080/elements?key={{.Key}}
timing: {deadline: 30s, window: 2s, poll: 200ms, rate: 30, short-fault: 2s, long-fault: 3s}
`

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || !slices.Contains([]string{"idle", "members", "supervise", "linger", "serve"}, os.Args[1]) {
		sundertest.Main(m)
	}
	fmt.Println(playStandIn(os.Args[1], os.Args[2:]))
	os.Exit(1)
}

func playStandIn(role string, args []string) error {
	switch role {
	case "idle":
		time.Sleep(time.Hour)
		return nil
	case "members":
		_, _ = fmt.Print(`[{"name": "n1"}, {"name": "n2"}, {"name": "n3"}]`)
		os.Exit(0)
	case "supervise":
		// As under Patroni, what serves is a child in a session of its own.
		child := exec.Command(os.Args[0], append([]string{"serve"}, args...)...)
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return child.Run()
	case "linger":
		// Like a real server, this one takes a while to stop.
		asked := make(chan os.Signal, 1)
		signal.Notify(asked, syscall.SIGTERM)
		go func() {
			<-asked
			time.Sleep(2 * time.Second)
			os.Exit(0)
		}()
	}
	return serveStandIn(args[0], strings.Fields(args[1]))
}

func serveStandIn(path string, names []string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	http.HandleFunc("/members", func(w http.ResponseWriter, _ *http.Request) {
		var members []map[string]string
		for _, name := range names {
			members = append(members, map[string]string{"name": name})
		}
		_ = json.NewEncoder(w).Encode(members)
	})
	http.HandleFunc("/add", func(w http.ResponseWriter, r *http.Request) {
		if _, err := fmt.Fprintln(file, r.FormValue("key"), r.FormValue("value")); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	http.HandleFunc("/elements", func(w http.ResponseWriter, r *http.Request) {
		content, err := os.ReadFile(path)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		elements := []string{}
		for line := range strings.Lines(string(content)) {
			if value, ok := strings.CutPrefix(line, r.FormValue("key")+" "); ok && strings.HasSuffix(value, "\n") {
				elements = append(elements, strings.TrimSpace(value))
			}
		}
		_ = json.NewEncoder(w).Encode(elements)
	})
	return http.ListenAndServe(":8080", nil)
}

// standIn says how a test's stand-in differs from the plain one.
type standIn struct {
	// role is that of the server process, and view how a node is asked for its members.
	role, view string
}

// run runs the rest of a scenario on the stand-in.
func (s standIn) run(t *testing.T, scenario string) outcome {
	t.Helper()
	t.Parallel()
	program, err := os.Executable()
	expect.NoError(t, err)
	dir := t.TempDir()
	system := fmt.Sprintf(standInSystem, program, cmp.Or(s.role, "serve"), filepath.Join(dir, "set"), cmp.Or(s.view, `ask: "GET :8080/members"`))
	path := filepath.Join(dir, "stand-in.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(system), 0o600))
	return outcomeOf(t, sundertest.Run(t, "system: "+path+"\n"+scenario, harness.Options{}))
}

// outcome is a finished run.
type outcome struct {
	results.Result
	events []history.Event
}

func outcomeOf(t *testing.T, r results.Result) outcome {
	t.Helper()
	h, err := results.Folder{Dir: r.Dir}.History()
	expect.NoError(t, err)
	return outcome{r, h.Events}
}

func (o outcome) want(t *testing.T, verdict checkers.Verdict, reason string) {
	t.Helper()
	if o.Verdict != verdict || !strings.Contains(strings.Join(o.Reasons, "\n"), reason) {
		t.Fatalf("got %s for %q, want %s for %q", o.Verdict, o.Reasons, verdict, reason)
	}
}

// inForce returns when the plan's step at a position, from 1, had taken effect, and when its heal began.
func (o outcome) inForce(t *testing.T, position int) (from, to time.Duration) {
	t.Helper()
	applied := slices.IndexFunc(o.events, func(e history.Event) bool {
		return e.Step != nil && e.Step.Plan == position && e.Step.Parent == 0 && e.Step.Outcome == history.OK
	})
	healed := slices.IndexFunc(o.events, func(e history.Event) bool {
		return applied >= 0 && e.Step != nil && e.Step.Undoes == o.events[applied].Step.ID
	})
	if healed < 0 {
		t.Fatalf("step %d was not both applied and healed", position)
	}
	return o.events[applied].Time, o.events[healed].Time
}

// served counts the operations through a node that began and succeeded within a span.
func (o outcome) served(node string, from, to time.Duration) (count int) {
	began := map[int]time.Duration{}
	for _, e := range o.events {
		switch op := e.Op; {
		case op == nil || op.Node != node:
		case op.Outcome == history.Begin:
			began[op.Process] = e.Time
		case op.Outcome == history.OK && began[op.Process] >= from && e.Time <= to:
			count++
		}
	}
	return count
}

// exits lists the processes that exited on a node.
func (o outcome) exits(node string) (processes []string) {
	for _, e := range o.events {
		if e.Exit != nil && e.Exit.Node == node {
			processes = append(processes, e.Exit.Process)
		}
	}
	return processes
}
