// Package fleet describes CoreOS fleet. A node is a whole machine: an etcd with
// the v2 API, a system bus, and a fleetd that knows itself by /etc/machine-id.
package fleet

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	// apiPort is the one that fleet's documentation suggests for fleet.socket.
	apiPort    = 49153
	clientPort = 2379
	peerPort   = 2380
)

// The layers: what fleetd lists, and what the etcd beside it holds.
const (
	machinesLayer = "machines"
	registryLayer = "registry"
)

// fleetd's own timers.
const (
	defaultAgentTTL  = 30 * time.Second
	defaultReconcile = 2 * time.Second
	// leaseRounds is the length of the engine's lease, in reconcile intervals.
	leaseRounds = 5
	// longestBackOff is the most that fleetd waits between attempts to register.
	longestBackOff = time.Minute
)

// System returns the description of fleet.
func System() systems.System {
	return systems.System{
		Name:    "fleet",
		Doc:     "CoreOS fleet 0.11 and 1.0, each node with its own etcd and D-Bus",
		Caveat:  "nodes have no systemd, so units are assigned to machines and never started",
		Version: "v0.11.5",
		Programs: []systems.Program{
			{Name: "fleetd", Archive: archive, VersionArgs: []string{"--version"}},
			// etcd 3.6 dropped the v2 API.
			{Name: "etcd", Version: "v3.5.21", Package: "go.etcd.io/etcd/server/v3", VersionArgs: []string{"--version"}},
			{Name: "dbus-daemon", Command: "dbus-daemon", VersionArgs: []string{"--version"}},
		},
		Kinds:       []string{"machine"},
		Workloads:   []workloads.Workload{unitsWorkload()},
		PassThrough: "an option of fleet.conf, such as agent_ttl=10s",
		Variations:  []systems.KeyValue{{Key: "agent_ttl", Value: "10s"}},
		Ports:       []uint16{peerPort},
		NewID:       func(random [16]byte) string { return hex.EncodeToString(random[:]) },
		// fleet forgets a lost machine, and its etcd does not.
		LostKeepVotes: true,
		Pace: systems.Pace{
			TimeLimit: 45 * time.Second,
			// From an election in etcd to more than the engine's lease.
			ShortFault: 3 * time.Second,
			LongFault:  15 * time.Second,
			Operation:  2 * time.Second,
			Request:    3 * time.Second,
			Rate:       30,
		},
		Configure: configure,
	}
}

func archive(version string) string {
	return fmt.Sprintf("https://github.com/coreos/fleet/releases/download/%s/fleet-%[1]s-linux-amd64.tar.gz", version)
}

type adapter struct {
	agentTTL, lease time.Duration
	options         []systems.KeyValue
}

// configure reads the options that move fleet's timers, since the rules follow them.
func configure(c systems.Config) (systems.Adapter, error) {
	a := &adapter{agentTTL: defaultAgentTTL, lease: leaseRounds * defaultReconcile, options: c.Extra}
	for _, option := range c.Extra {
		var err error
		switch strings.ToLower(option.Key) {
		case "agent_ttl":
			a.agentTTL, err = time.ParseDuration(option.Value)
			if err != nil || a.agentTTL < time.Second {
				return nil, fmt.Errorf("agent_ttl is a duration of a second or more, such as 10s, not %q", option.Value)
			}
		case "engine_reconcile_interval":
			interval, err := time.ParseDuration(option.Value + "s")
			if err != nil || interval < time.Second/leaseRounds {
				return nil, fmt.Errorf("engine_reconcile_interval is a number of seconds, 0.2 or more, not %q", option.Value)
			}
			a.lease = leaseRounds * interval
		}
	}
	return a, nil
}

func (a *adapter) Rules() history.Rules {
	slowest := max(a.agentTTL, a.lease)
	// slack covers an election in etcd, which is what expires keys.
	const slack = 3 * time.Second
	return history.Rules{
		// fleet 1.0 registers a restarted machine only once its old entry has expired.
		Deadline: slowest + longestBackOff + slack,
		Window:   slowest + slack,
		Poll:     time.Second,
		// etcd's election time-out, less a few heartbeats.
		Patience:          700 * time.Millisecond,
		Layers:            []history.Layer{{Name: machinesLayer}, {Name: registryLayer, HasLeader: true}},
		EvictsUnreachable: true,
		// fleetd answers 503 until it has registered its machine.
		ServingAdmits: true,
		Noun:          "machine",
	}
}
