package workloads_test

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

func TestGuardedTransactionsOnRealServers(t *testing.T) {
	const cutOff = "workload: append\nsteps: [{partition: follower, when: 1s, for: 4s}]\n"
	o := harness.Options{Systems: []systems.System{etcd.System(), consul.System()}}
	for _, system := range o.Systems {
		t.Run(system.Name+" is strict-serializable", func(t *testing.T) {
			t.Parallel()
			// A server that Consul's autopilot forces out can stay leaving, as in consul-stuck-leaving.
			set := map[string]string{"consul": "\nset: {autopilot.cleanup_dead_servers: false}"}[system.Name]
			sundertest.Pass(t, cutOff+"system: "+system.Name+set, o)
		})
	}
	t.Run("etcd's serializable reads are stale, and no worse", func(t *testing.T) {
		t.Parallel()
		r := sundertest.Run(t, cutOff+"system: etcd\nset: {read: serializable}", o)
		stale := func(f checkers.Finding) bool {
			return f.Kind == "G-single-item-realtime" || f.Kind == "G-single-item-process"
		}
		// A stale read may also miss a write that is committed and not yet answered.
		other := func(f checkers.Finding) bool { return !stale(f) && f.Kind != "G2-item-realtime" }
		if !slices.ContainsFunc(r.Findings, stale) || slices.ContainsFunc(r.Findings, other) {
			t.Errorf("the findings are %+v", r.Findings)
		}
	})
}
