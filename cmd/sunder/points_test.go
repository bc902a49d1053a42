//go:build linux && amd64

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
)

func TestListPointsReadsAnyExecutable(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	const listPoints = "github.com/sunder-harness/sunder/cmd/cli.(*session).listPoints\n"
	for _, c := range []struct{ args, want string }{
		{"session.listpoints$", listPoints},
		{"(*session).listPoints", listPoints},
		{"^runtime.main$ --all", "runtime.main\n"},
		{"^runtime.main$", ""},
	} {
		code, stdout, stderr := call(t, "", append([]string{"list", "points", self}, strings.Fields(c.args)...)...)
		if !strings.HasPrefix(stdout, c.want) || (code == 2) != (c.want == "") {
			t.Errorf("%s: exit %d, %q, %q", c.args, code, stdout, stderr)
		}
	}
}

func scenarioFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "points.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnUnknownPointExitsTwoWithTheNearest(t *testing.T) {
	t.Parallel()
	need(t, "local")
	run := command(t, "run", scenarioFile(t, "system: etcd\nsteps:\n  - crash-at: {nodes: n1, at: WAL.Svae}\n"), "--runtime", "local").start()
	code, said := run.exit(), run.said.String()
	if code != 2 || !strings.Contains(said, `points.yaml:3: crash-at: unknown function "WAL.Svae"`) || !strings.Contains(said, "wal.(*WAL).Save") {
		t.Errorf("exit %d: %s", code, said)
	}
	if made, _ := os.ReadDir(run.Dir); len(made) > 0 {
		t.Error("a run folder was made")
	}
}

// Whether a drawn point is reached again is up to chance, so the plan may skip it.
func TestEtcdIsStoppedAtPointsAndTheSavedPlanNamesThem(t *testing.T) {
	file := scenarioFile(t, `
system: etcd
may-skip: true
steps:
  - stall-at: {nodes: n1, at: WAL.Save, return: true, nth: 3, hold: 100ms}
  - {crash-at: {nodes: n2, at: applierV3backend.Put, hold: 50ms}, for: 10ms}
  - {crash-at: {nodes: n3, at: any, within: 1s}, when: {views: settled}, for: 10ms}
`)
	onEachRuntime(t, func(t *testing.T, runtime string) {
		r, h := command(t, "run", file, "--runtime", runtime, "--json").start().result(0)
		ended := map[int]*history.Step{}
		for _, e := range h.Events {
			if s := e.Step; s != nil && s.Parent == 0 {
				ended[s.Plan] = s
			}
		}
		for position, want := range map[int]string{1: "wal.(*WAL).Save", 2: "(*applierV3backend).Put"} {
			if s := ended[position]; s.Outcome != history.OK || !strings.HasSuffix(s.Point, want) {
				t.Errorf("step %d: %+v", position, s)
			}
		}
		if !slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Exit != nil && e.Exit.Node == "n2" && e.Exit.Step == ended[2].ID }) {
			t.Error("n2 was not killed")
		}
		saved, err := os.ReadFile(filepath.Join(r.Dir, "scenario.yaml"))
		if err != nil || !strings.Contains(string(saved), ended[3].Point) {
			t.Errorf("the run drew %q, and saved %s (%v)", ended[3].Point, saved, err)
		}
	})
}
