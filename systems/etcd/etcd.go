// Package etcd describes etcd 3.4 and later.
package etcd

import (
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/pki"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

const (
	clientPort = 2379
	peerPort   = 2380
)

// System returns the description of etcd.
func System() systems.System {
	return systems.System{
		Name:    "etcd",
		Doc:     "etcd 3.4 and later, through its gRPC API",
		Version: "v3.7.4",
		Programs: []systems.Program{
			{Name: "etcd", Package: "go.etcd.io/etcd/server/v3", VersionArgs: []string{"--version"}},
			{Name: utility, Package: "go.etcd.io/etcd/etcdutl/v3", Verb: "restore"},
		},
		Processes: []string{"etcd"},
		Kinds:     []string{"server"},
		Settings: []systems.Setting{
			{Key: "read", Doc: "how clients read", Choices: []string{"linearizable", "serializable"}},
			settings.Peers,
		},
		PassThrough: "a flag of etcd, such as snapshot-count=100",
		Variations: []systems.KeyValue{
			{Key: "snapshot-count", Value: "100"},
			{Key: "pre-vote", Value: "false"},
		},
		Ports:     []uint16{peerPort},
		Learners:  true,
		RunsAlone: true,
		Tested:    []string{"v3.5.0", "v3.5.5", "v3.5.21", "v3.6.12", "v3.7.4"},
		Upgrade:   upgrade,
		Pace: systems.Pace{
			TimeLimit: 16 * time.Second,
			// An election takes one to two seconds, so some faults end before it.
			ShortFault: 1500 * time.Millisecond,
			LongFault:  4 * time.Second,
			Operation:  time.Second,
			Request:    3 * time.Second,
			Rate:       150,
		},
		Configure: configure,
	}
}

type adapter struct {
	settings.Naming
	serializable bool
	user         *settings.Layers
	election     time.Duration
	// authority is nil unless the run is secure.
	authority *pki.Authority
}

func (a *adapter) Rules() history.Rules {
	return history.Rules{
		Deadline: settings.Stretch(30*time.Second, a.slowness()),
		// Longer than the five seconds after which etcd gives up a silent peer connection,
		// and than the longest wait for an election.
		Window: max(6*time.Second, 3*a.election),
		Poll:   500 * time.Millisecond,
		// The election time-out, less a few heartbeats.
		Patience:       a.election * 7 / 10,
		Layers:         []history.Layer{{Name: "raft", HasLeader: true}},
		CompactsItself: a.user.Using("auto-compaction-retention") != "",
		// Also under read=serializable, so that a run shows what that setting gives up.
		Consistency:   "strict-serializable",
		ServingAdmits: true,
	}
}
