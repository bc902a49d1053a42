// Package scylla describes ScyllaDB 5.1 and later, in one datacenter.
//
// It was written from upstream's source and API specification, and has not been
// run against a real server.
package scylla

import (
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	peerPort = 7000
	cqlPort  = 9042
	restPort = 10000

	// longestRequest is twice the longest of the server's own time-outs, so that
	// the server tells its real error first.
	longestRequest = 10 * time.Second
)

// The releases that changed something for the adapter.
const (
	// group0Release also gave a successor a host ID of its own.
	group0Release = "v5.2"
	// raftTopologyRelease also brought tablets, and an endpoint that names the leader.
	raftTopologyRelease = "v6.0"
	// chosenVotersRelease lets the cluster decide which members vote.
	chosenVotersRelease = "v2025.2"
)

// since reports whether a version is of the release or a later one. A release
// candidate counts as its release.
func since(version, release string) bool {
	line := semver.MajorMinor(version)
	// Enterprise 2023.1, on which the incident was seen, is built on 5.2.
	if line == "v2023.1" {
		line = "v5.2"
	}
	return semver.Compare(line, release) >= 0
}

// System returns the description of Scylla.
func System() systems.System {
	return systems.System{
		Name:    "scylla",
		Doc:     "ScyllaDB 5.1 and later, through CQL and the REST API",
		Caveat:  "not yet run against a real server: written from upstream's source, and tested only against a stand-in",
		Version: "v6.2.3",
		Programs: []systems.Program{{
			Name:        "scylla",
			Image:       func(version string) string { return "scylladb/scylla:" + strings.TrimPrefix(version, "v") },
			Path:        "/usr/bin/scylla",
			VersionArgs: []string{"--version"},
		}},
		Kinds: []string{"server"},
		Settings: []systems.Setting{
			{Key: "topology", Doc: "how members are changed; by default through Raft from 6.0, and through gossip before", Choices: []string{"default", "gossip"}},
			{Key: "group0", Doc: "whether the nodes form Raft group 0; false is needed for 5.1, and refused from 6.0", Choices: []string{"true", "false"}},
		},
		PassThrough: "a flag of Scylla, such as ring-delay-ms=5000",
		Ports:       []uint16{peerPort},
		Succeeds:    true,
		Pace: systems.Pace{
			TimeLimit: 5 * time.Minute,
			// From a few elections to twice the 20 s after which gossip gives a node up.
			ShortFault: 5 * time.Second,
			LongFault:  45 * time.Second,
			Operation:  longestRequest,
			Request:    longestRequest,
			Change:     5 * time.Minute,
			Rate:       20,
		},
		NeedsMore: true,
		Configure: func(c systems.Config) (systems.Adapter, error) {
			flags, err := passedFlags(c.Extra)
			return &adapter{gossipTopology: c.Own["topology"] == "gossip", group0: c.Own["group0"] == "true", flags: flags}, err
		},
	}
}

type adapter struct {
	gossipTopology bool
	group0         bool
	flags          map[string]string
}

func (a *adapter) Rules() history.Rules {
	layers := []history.Layer{{Name: gossipLayer, KeepsDead: true}, {Name: ringLayer}}
	if a.group0 {
		layers = append(layers, history.Layer{Name: group0Layer})
	}
	return history.Rules{
		// A node that joins through gossip sleeps several ring delays of 30 s.
		Deadline: 6 * time.Minute,
		// A replaced node has been seen to leave gossip's quarantine every two minutes.
		Window:   150 * time.Second,
		Poll:     2 * time.Second,
		Patience: time.Second,
		Layers:   layers,
	}
}

// JoinsInTurn is true under gossip topology, where a node gives up if it finds
// another one joining.
func (a *adapter) JoinsInTurn(version string) bool {
	return a.gossipTopology || !since(version, raftTopologyRelease)
}
