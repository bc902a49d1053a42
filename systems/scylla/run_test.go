//go:build linux

package scylla_test

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/scenarios"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/scylla"
)

// The tests in this file run the real harness on the local runtime, with the
// stand-in as the server. None of them reproduces anything in Scylla.

func TestMain(m *testing.M) {
	cluster.Main()
	if home := os.Getenv(standInVariable); home != "" {
		log.Fatal(runStandIn(standInHome(home), os.Args[1:]))
	}
	os.Exit(m.Run())
}

const (
	standInWindow = 3 * time.Second
	// A healthy run never waits for its deadline, and a haunted one does twice.
	healthyDeadline = time.Minute
	hauntedDeadline = 8 * time.Second
)

// standInAdapter is the real adapter with short timers, whose nodes are told to be stand-ins.
type standInAdapter struct {
	realAdapter
	home     standInHome
	deadline time.Duration
}

type realAdapter interface {
	systems.Adapter
	systems.Serializer
}

func (a standInAdapter) Rules() history.Rules {
	rules := a.realAdapter.Rules()
	rules.Deadline, rules.Window, rules.Poll = a.deadline, standInWindow, 200*time.Millisecond
	// The stand-in has no timer that a stall could upset.
	rules.Patience = time.Hour
	return rules
}

func (a standInAdapter) Launch(l systems.Launch) (systems.Setup, error) {
	setup, err := a.realAdapter.Launch(l)
	for i := range setup.Processes {
		setup.Processes[i].Env = []string{standInVariable + "=" + string(a.home)}
	}
	return setup, err
}

// runOnStandIn returns the result of the scenario, and the changes that the stand-in was asked for.
func runOnStandIn(t *testing.T, sc *plan.Scenario, haunting time.Duration) (results.Result, []string) {
	t.Helper()
	runtime := local.New()
	if err := runtime.Available(t.Context()); err != nil {
		t.Skipf("the local runtime is not available: %v", err)
	}
	home, deadline := standInHome(t.TempDir()), healthyDeadline
	if haunting > 0 {
		deadline = hauntedDeadline
	}
	check(t, home.save(&standInCluster{Version: sc.Version, Haunting: haunting, Registers: map[string]string{}, Sets: map[string][]int64{}}))
	system := scylla.System()
	system.Programs[0].VersionArgs = nil
	system.Configure = func(c systems.Config) (systems.Adapter, error) {
		a, err := scylla.System().Configure(c)
		return standInAdapter{a.(realAdapter), home, deadline}, err
	}
	self, err := os.Executable()
	check(t, err)
	sc.Workload = []plan.Word{"register", "set"}
	job, err := harness.Prepare(sc, harness.Options{
		Systems: []systems.System{system}, Runtime: runtime, Binaries: []harness.Binary{{Path: self}}, Out: t.TempDir(),
		Progress: func(p harness.Progress) {
			if p.News != "" {
				t.Logf("%5.1fs %s", p.Elapsed.Seconds(), p.News)
			}
		},
	})
	check(t, err)
	result, err := job.Run(t.Context())
	check(t, err)
	for _, f := range result.Findings {
		t.Logf("%s: %s", f.Signature, f.Summary)
	}
	c, err := home.load()
	check(t, err)
	return result, c.Changes
}

func parse(t *testing.T, text string) *plan.Scenario {
	t.Helper()
	sc, err := plan.Parse("test.yaml", strings.NewReader(text), nemesis.Kinds())
	check(t, err)
	return sc
}

// incident is the built-in scenario, with its waits cut a hundredfold.
func incident(t *testing.T) *plan.Scenario {
	t.Helper()
	text, err := fs.ReadFile(scenarios.Files(), "scylla-replaced-node-returns.yaml")
	check(t, err)
	sc := parse(t, string(text))
	for _, step := range sc.Steps {
		if wait, ok := step.Args.(*plan.Trigger); ok {
			wait.Delay /= 100
		}
	}
	return sc
}

var incidentChanges = []string{"replace", "drain", "decommission"}

func TestStandInThatBringsAReplacedNodeBack(t *testing.T) {
	t.Parallel()
	sc := incident(t)
	result, changes := runOnStandIn(t, sc, standInWindow*3/4)
	if result.Verdict != checkers.Violation || !slices.Equal(changes, incidentChanges) {
		t.Fatalf("got %v %q after %q, want a violation after %q", result.Verdict, result.Reasons, changes, incidentChanges)
	}
	if first := result.Findings[0]; first.Property != "no-resurrection" || !slices.Contains(first.Nodes, "n3") {
		t.Errorf("the leading finding is %s about %v, want no-resurrection about n3", first.Property, first.Nodes)
	}
	for _, want := range sc.Expect {
		if !slices.ContainsFunc(result.Findings, func(f checkers.Finding) bool { return f.Property == string(want) }) {
			t.Errorf("no finding of %s", want)
		}
	}
}

func wantPass(t *testing.T, sc *plan.Scenario, wantChanges ...string) {
	t.Helper()
	result, changes := runOnStandIn(t, sc, 0)
	if result.Verdict != checkers.Pass {
		t.Errorf("got %v %q, want a pass", result.Verdict, result.Reasons)
	}
	if !slices.Equal(changes, wantChanges) {
		t.Errorf("the stand-in was asked for %q, want %q", changes, wantChanges)
	}
}

func TestWellBehavedStandIn(t *testing.T) {
	t.Parallel()
	wantPass(t, incident(t), incidentChanges...)
}

func TestControlOnStandIn(t *testing.T) {
	t.Parallel()
	sc, err := incident(t).Controlled()
	check(t, err)
	wantPass(t, sc, incidentChanges...)
}

// Before 5.2 a successor is named by address, and inherits the host ID.
func TestOtherChangesOnStandIn(t *testing.T) {
	const scenario = `
system: scylla
version: %s
set: {group0: %t}
steps:
  - join: 2
  - remove: n1
  - replace: {node: n2, address: keep}
  - drain: {nodes: n3, data: lose}
  - replace: n4
`
	for version, group0 := range map[string]bool{"v5.1.19": false, "v6.2.3": true} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			wantPass(t, parse(t, fmt.Sprintf(scenario, version, group0)), "remove_node", "replace", "drain", "replace", "replace")
		})
	}
}
