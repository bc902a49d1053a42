// Package sundertest runs the harness from go test.
//
//	func TestMain(m *testing.M) { sundertest.Main(m) }
//
//	func TestPartitions(t *testing.T) {
//		sundertest.Pass(t, "system: my-system.yaml", harness.Options{Faults: plan.Words("partition,kill")})
//	}
//
// docs/go-api.md is the guide to systems, workloads, checkers and faults of your own.
package sundertest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// windDown is how long before go test's time-out a run is interrupted, so that
// it still removes its nodes and writes its report.
const windDown = 20 * time.Second

// inMain guards against nodes that would each run the whole test suite.
var inMain bool

// Main runs the tests and exits. It must be the package's TestMain, since the
// test binary is also the agent on every node.
func Main(m *testing.M) {
	cluster.Main()
	inMain = true
	os.Exit(m.Run())
}

// Run runs a scenario, given as YAML, and returns its result whatever the verdict.
//
// The runtime is local unless the options name one, and the test is skipped if
// that does not work here, or with -short. Unless the options have an Out, the
// run folder is removed when the test ends, and kept if it has failed.
func Run(t *testing.T, scenario string, o harness.Options) results.Result {
	t.Helper()
	if !inMain {
		t.Fatal("sundertest needs this in the package: func TestMain(m *testing.M) { sundertest.Main(m) }")
	}
	if testing.Short() {
		t.Skip("starts a cluster")
	}
	if o.Runtime == nil {
		o.Runtime = local.New()
	}
	if err := o.Runtime.Available(t.Context()); err != nil {
		if _, named := o.Runtime.(cluster.Hosted); named {
			t.Fatalf("the hosts cannot be used: %v", err)
		}
		t.Skipf("needs the %s runtime: %v", o.Runtime.Name(), err)
	}
	if o.Out == "" {
		o.Out = scratch(t)
	}
	sc, err := plan.Parse("scenario", strings.NewReader(scenario), o.Kinds())
	if err != nil {
		t.Fatal(err)
	}
	job, err := harness.PrepareContext(t.Context(), sc, o)
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-windDown))
		defer cancel()
	}
	r, err := job.Run(ctx)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(describe(r, *job.Scenario.Seed))
	return r
}

// Pass is Run, and fails the test unless the verdict is a pass. An inconclusive
// run has shown nothing, and so fails too.
func Pass(t *testing.T, scenario string, o harness.Options) results.Result {
	t.Helper()
	r := Run(t, scenario, o)
	if r.Verdict != checkers.Pass {
		t.Errorf("the verdict is %s, and not a pass", r.Verdict)
	}
	return r
}

func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("", "sunder-runs-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			_ = os.RemoveAll(dir) // a folder that stays does no harm
		}
	})
	return dir
}

func describe(r results.Result, seed int64) string {
	lines := []string{fmt.Sprintf("%s with seed %d: %d operations ok, %d failed, %d unknown", r.Verdict, seed, r.Ops.OK, r.Ops.Fail, r.Ops.Unknown)}
	for _, f := range r.Findings {
		lines = append(lines, f.ID()+": "+f.Summary)
	}
	return strings.Join(append(append(lines, r.Reasons...), "report: "+results.Folder{Dir: r.Dir}.ReportPath()), "\n")
}
