package harness_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results"
)

func TestARunWithNoSuccessfulOperationIsInconclusive(t *testing.T) {
	t.Parallel()
	unreachable := tapped{local.New(), func(c net.Conn) (net.Conn, error) { return nil, errors.Join(c.Close(), net.ErrClosed) }}
	r, _ := run(t, "{system: etcd, time-limit: 1s}", harness.Options{Runtime: unreachable})
	wantExit(t, r, 3, "linearizability")
	if r.Ops.OK != 0 || r.Ops.Fail == 0 {
		t.Errorf("operations: %+v", r.Ops)
	}
}

func TestAServerThatWillNotStartShowsItsLog(t *testing.T) {
	t.Parallel()
	r, _ := run(t, "{system: etcd, set: {heartbeat-interval: 900}}", harness.Options{})
	wantExit(t, r, 4, "would not start")
	wantExit(t, r, 4, "should be at least as 5 times")
}

func TestAPlanWhoseFaultsFindNoTargetIsInconclusive(t *testing.T) {
	t.Parallel()
	r, h := run(t, "{system: etcd, nodes: 1, steps: [{kill: n1, when: {log: never written, within: 1s}}]}", harness.Options{})
	wantExit(t, r, 3, "none of the plan's faults")
	if kills := steps(h, "kill"); len(kills) != 1 || kills[0].Step.Outcome != history.Skipped {
		t.Errorf("kills: %+v", kills)
	}
}

// brokenRuntimeStandIn cannot make nodes.
type brokenRuntimeStandIn struct {
	cluster.Runtime
}

func (brokenRuntimeStandIn) Create(context.Context, cluster.Spec) (cluster.Network, error) {
	return nil, errors.New("the engine went away")
}

func TestARuntimeThatFailsIsAnErrorWithARunFolder(t *testing.T) {
	t.Parallel()
	r, h := run(t, "{system: etcd}", harness.Options{Runtime: brokenRuntimeStandIn{local.New()}})
	wantExit(t, r, 4, "the engine went away")
	if h.End() == nil {
		t.Error("the history has no end")
	}
}

// misinformed is a real runtime that misstates its clients' address, so that a
// rule against them is installed and matches nothing.
type misinformed struct{ cluster.Runtime }

type misinformedNetwork struct{ cluster.Network }

func (r misinformed) Create(ctx context.Context, spec cluster.Spec) (cluster.Network, error) {
	network, err := r.Runtime.Create(ctx, spec)
	return misinformedNetwork{network}, err
}

func (n misinformedNetwork) Addresses() cluster.Addresses {
	a := n.Network.Addresses()
	a.Client = a.Spare[0]
	return a
}

func TestAFaultThatDoesNotTakeEffectIsAnError(t *testing.T) {
	t.Parallel()
	r, h := run(t, "{system: etcd, nodes: 1, steps: [{partition: {cut: n1, from: clients}}]}", harness.Options{Runtime: misinformed{local.New()}})
	wantExit(t, r, 4, "did not take effect")
	if cut := steps(h, "partition")[0].Step; cut.Outcome == history.OK || cut.Probe != "" {
		t.Errorf("the partition is recorded as %+v", cut)
	}
}

func TestWritesThatStopForGoodAreAFinding(t *testing.T) {
	t.Parallel()
	r, _ := run(t, "system: etcd\nset: {quota-backend-bytes: 30000}\nrate: 30\ntime-limit: 2s", harness.Options{})
	wantFinding(t, r, "database-space-exceeded")
}

// Reported as etcd-io/etcd#18810.
func TestANilPointerOnAFullDiskIsAFinding(t *testing.T) {
	t.Parallel()
	r, _ := run(t, `
system: etcd
version: 3.5.0
workload: none
steps:
  - write-keys: 200
  - {disk-full: {nodes: follower, size: 160MiB}, as: victim, when: 1s}
  - defragment: {node: victim, may-fail: true}
  - put: {key: a, via: leader}
  - wait: 2s
`, harness.Options{})
	wantFinding(t, r, "no-unplanned-exit/panic/runtime-error-invalid-memory-address-or-nil-pointer-dereference@")
}

func wantFinding(t *testing.T, r results.Result, fingerprint string) {
	t.Helper()
	if len(r.Findings) == 0 && strings.Contains(strings.Join(r.Reasons, "\n"), "the machine stalled") {
		t.Skipf("the machine is too busy for a verdict: %q", r.Reasons)
	}
	if len(r.Findings) == 0 || !strings.Contains(r.Findings[0].Fingerprint, fingerprint) {
		t.Errorf("got %s for %q with findings %+v, want %s", r.Verdict, r.Reasons, r.Findings, fingerprint)
	}
}
