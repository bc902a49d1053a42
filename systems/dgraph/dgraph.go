// Package dgraph describes Dgraph, from the 1.0 line to current releases. Servers
// (later called alphas) hold the data in one Raft group. Zeros keep the list of
// members and hand out timestamps.
package dgraph

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// The kinds of node.
const (
	server = "server"
	zero   = "zero"
)

const (
	zeroPeerPort   = 5080
	zeroHTTPPort   = 6080
	serverPeerPort = 7080
	serverHTTPPort = 8080
)

// System returns the description of Dgraph.
func System() systems.System {
	return systems.System{
		Name:    "dgraph",
		Doc:     "Dgraph 1.0 and later: zeros, and servers in one group",
		Caveat:  "run on builds from v1.0.4 to v1.0.7; later flags and endpoints follow upstream's source and have not been run",
		Version: "v1.0.7",
		Programs: []systems.Program{{
			Name:        "dgraph",
			Image:       func(version string) string { return "dgraph/dgraph:" + version },
			Archive:     archive,
			VersionArgs: []string{"version"},
		}},
		Kinds: []string{server, zero},
		Roles: []systems.Role{
			{Kind: server, Groups: []string{"servers"}, TakesClients: true, Ports: []uint16{serverPeerPort}},
			{Kind: zero, Groups: []string{"zeros"}, Ports: []uint16{zeroPeerPort}},
		},
		Nodes:       map[string]int{server: 3, zero: 1},
		PassThrough: "a flag of the servers, such as pending_proposals=100, or of the zeros, as in zero.rebalance_interval=1m",
		Ports:       []uint16{serverPeerPort, zeroPeerPort},
		NewID:       raftID,
		Pace: systems.Pace{
			TimeLimit: 40 * time.Second,
			// An election takes two to four seconds.
			ShortFault: 3 * time.Second,
			LongFault:  8 * time.Second,
			Operation:  3 * time.Second,
			Request:    3 * time.Second,
			Rate:       20,
		},
		Configure: func(c systems.Config) (systems.Adapter, error) { return &adapter{flags: c.Extra}, nil },
	}
}

func archive(version string) string {
	return fmt.Sprintf("https://github.com/dgraph-io/dgraph/releases/download/%s/dgraph-linux-%s.tar.gz", version, runtime.GOARCH)
}

// raftID is never 0, which asks a zero to choose. It is short enough for a log.
func raftID(random [16]byte) string {
	return strconv.FormatUint(1+uint64(binary.BigEndian.Uint32(random[:])%99_999_999), 10)
}

type adapter struct{ flags []systems.KeyValue }

func (*adapter) Rules() history.Rules {
	return history.Rules{
		// Enough for a server's back-off from its zero, which adds up to 26 seconds,
		// and then one report to it.
		Deadline: 40 * time.Second,
		// Servers report to a zero, and check their connections, every ten seconds.
		Window: 12 * time.Second,
		Poll:   time.Second,
		// The election time-out, less a few heartbeats.
		Patience: 1500 * time.Millisecond,
		// A server of the 1.0 line does not tell whom it takes for members.
		Layers: []history.Layer{
			{Name: stateLayer, Observers: []string{zero}, HasLeader: true},
			{Name: zerosLayer, Kinds: []string{zero}, Observers: []string{zero}, HasLeader: true},
		},
		ServingAdmits: true,
	}
}
