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
			sundertest.Pass(t, cutOff+"system: "+system.Name, o)
		})
	}
	t.Run("etcd's serializable reads are stale, and no worse", func(t *testing.T) {
		t.Parallel()
		r := sundertest.Run(t, cutOff+"system: etcd\nset: {read: serializable}", o)
		other := func(f checkers.Finding) bool {
			return f.Kind != "G-single-item-realtime" && f.Kind != "G-single-item-process"
		}
		if len(r.Findings) == 0 || slices.ContainsFunc(r.Findings, other) {
			t.Errorf("the findings are %+v", r.Findings)
		}
	})
}
