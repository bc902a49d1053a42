// Package scylla describes ScyllaDB 5.1 and later, in one datacenter.
package scylla

import (
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

const (
	peerPort = 7000
	cqlPort  = 9042
	restPort = 10000

	// longestRequest is twice the longest of the server's own time-outs, so that
	// the server tells its real error first.
	longestRequest = 10 * time.Second
)

// System returns the description of Scylla.
func System() systems.System {
	return systems.System{
		Name:    "scylla",
		Doc:     "ScyllaDB 5.1 and later, through CQL and the REST API",
		Caveat:  "run only on 5.2.0, built from source; for other versions, the default among them, it follows upstream's source",
		Version: "v6.2.3",
		Programs: []systems.Program{{
			Name:  "scylla",
			Image: image,
			Path:  "/usr/bin/scylla",
			Layout: &servers.Layout{
				Command: "bin/scylla", Executable: "libexec/scylla", Libraries: "libreloc", Loader: "ld.so", InImage: "/opt/scylladb",
			},
			VersionArgs: []string{"--version"},
		}},
		Kinds: []string{"server"},
		Settings: []systems.Setting{
			{Key: "topology", Doc: "how members are changed; by default through Raft from 6.0, and through gossip before", Choices: []string{"default", "gossip"}},
			{Key: "group0", Doc: "whether the nodes form Raft group 0; false is needed for 5.1, and refused from 6.0", Choices: []string{"true", "false"}},
			{Key: "timers", Doc: "short cuts the sleeps of joining and leaving nodes; stock keeps Scylla's own", Choices: []string{"short", "stock"}},
		},
		PassThrough: "a flag of Scylla, such as ring-delay-ms=5000",
		Ports:       []uint16{peerPort},
		Succeeds:    true,
		NeedsAIO:    true,
		DrawsID:     true,
		Tested:      []string{"v5.2.0"},
		Pace: systems.Pace{
			// The waits after the heal take longer than this again.
			TimeLimit: 75 * time.Second,
			// From a few elections to well past the 20 s after which gossip gives a node up.
			ShortFault: 5 * time.Second,
			LongFault:  30 * time.Second,
			Operation:  longestRequest,
			Request:    longestRequest,
			Change:     5 * time.Minute,
			Rate:       5,
		},
		NeedsMore: true,
		Configure: configure,
	}
}

type adapter struct {
	// version is the one that the cluster starts on.
	version        string
	gossipTopology bool
	group0         bool
	flags          map[string]string
	timers         timers
}

func configure(c systems.Config) (systems.Adapter, error) {
	flags, err := nodeFlags(c.Own["timers"] == "stock", c.Extra)
	if err != nil {
		return nil, err
	}
	timers, err := readTimers(flags)
	if err != nil {
		return nil, err
	}
	a := &adapter{version: c.Version, gossipTopology: c.Own["topology"] == "gossip", group0: c.Own["group0"] == "true", flags: flags, timers: timers}
	return a, nil
}

func (a *adapter) Rules() history.Rules {
	rules := a.timers.rules()
	rules.Layers = []history.Layer{{Name: gossipLayer, KeepsDead: true}, {Name: ringLayer}}
	if a.group0 {
		rules.Layers = append(rules.Layers, history.Layer{Name: group0Layer})
	}
	return rules
}

// SteadyWindow leaves out gossip's quarantine, which only an address that was given up enters.
// The slowest timer is then the failure detector's.
func (a *adapter) SteadyWindow() time.Duration { return a.timers.steadyWindow() }

// JoinsInTurn is true under gossip topology, where a node gives up if it finds
// another one joining.
func (a *adapter) JoinsInTurn(version string) bool {
	return a.gossipTopology || !since(version, raftTopologyRelease)
}

// NamesLeader is false before 6.0, which first tells who leads group 0.
func (a *adapter) NamesLeader() bool { return since(a.version, raftTopologyRelease) }
