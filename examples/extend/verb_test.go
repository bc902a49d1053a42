package extend_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/etcd"
)

// eviction holds the verb's own keys. Every verb of one's own also takes "nodes".
type eviction struct {
	Grace plan.Duration `yaml:"grace"`
}

// evict ends a server as Kubernetes ends a pod: it asks, and after a grace period it kills.
var evict = nemesis.Verb[eviction]{
	Name:   "evict",
	Doc:    "ask servers to stop, and kill those that are still there after the grace period",
	Effect: history.NodeDown,
	// Without this the exit would be a finding. The heal starts the server again.
	PermitsExit: "it was evicted",
	Check: func(e eviction) error {
		if e.Grace.Std() > 10*time.Second {
			return errors.New(`"grace" is at most 10s`)
		}
		return nil
	},
	Draw: func(rng *rand.Rand) eviction {
		return eviction{Grace: plan.Duration(time.Duration(1+rng.IntN(500)) * time.Millisecond)}
	},
	Apply: func(ctx context.Context, v nemesis.Victim, e eviction) (probe string, err error) {
		if err := v.Node.Signal(ctx, "etcd", cluster.Term); err != nil {
			return "", err
		}
		select {
		case <-time.After(e.Grace.Std()):
		case <-ctx.Done():
			return "", ctx.Err()
		}
		if err := v.Node.Signal(ctx, "etcd", cluster.Kill); err != nil && !errors.Is(err, cluster.ErrNotRunning) {
			return "", err
		}
		if state, err := v.Node.State(ctx, "etcd"); err != nil || state != cluster.Gone {
			return "", errors.Join(errors.New("the server is still there"), err)
		}
		return "the server is gone", nil
	},
}

func TestAVerbWithArgumentsAndAPermittedExit(t *testing.T) {
	sundertest.Pass(t, `
system: etcd
rate: 30
steps:
  - {evict: {nodes: leader, grace: 100ms}, when: 1s, for: 2s}
`, harness.Options{Systems: []systems.System{etcd.System()}, OwnFaults: []nemesis.Fault{evict.Fault()}})
}
