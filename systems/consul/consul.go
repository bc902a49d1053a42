// Package consul describes Consul: its servers and client agents, in one datacenter.
package consul

import (
	"fmt"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/pki"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

const (
	server = "server"
	client = "client"

	defaultDatacenter = "dc1"

	rpcPort   = 8300
	lanPort   = 8301
	wanPort   = 8302
	httpPort  = 8500
	httpsPort = 8501

	cleanUp = "autopilot.cleanup_dead_servers"
)

// System returns the description of Consul.
func System() systems.System {
	return systems.System{
		Name:     "consul",
		Doc:      "Consul servers and client agents, through the HTTP API",
		Version:  "v1.14.3",
		Programs: []systems.Program{{Name: "consul", Package: "github.com/hashicorp/consul", Companions: companions, VersionArgs: []string{"version"}}},
		Kinds:    []string{server, client},
		Settings: []systems.Setting{
			{Key: "read", Doc: "the consistency mode of clients' reads", Choices: []string{"consistent", "default", "stale"}},
			{Key: cleanUp, Doc: "whether the leader removes servers that it cannot reach", Choices: []string{"true", "false"}},
			settings.Peers,
		},
		PassThrough: "a key of Consul's configuration, such as performance.raft_multiplier=1",
		Variations: []systems.KeyValue{
			{Key: cleanUp, Value: "false"},
			{Key: "raft_snapshot_threshold", Value: "100"},
		},
		Ports: []uint16{rpcPort, lanPort, wanPort},
		NewID: uuid,
		// Leaving is not a ban: an agent that comes back joins again.
		RemovedMayReturn: true,
		ForcesSeveral:    true,
		Tested:           []string{"v1.9.5", "v1.11.1", "v1.14.3"},
		Upgrade:          upgrade,
		Pace: systems.Pace{
			TimeLimit: 2 * time.Minute,
			// From about one election to twice gossip's 30-second cycle.
			ShortFault: 8 * time.Second,
			LongFault:  60 * time.Second,
			// Longer than rpc_hold_timeout, after which Consul tells its real error.
			Operation: 9 * time.Second,
			Request:   10 * time.Second,
			Rate:      20,
		},
		Configure: configure,
	}
}

func uuid(b [16]byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// companions makes up for Consul's go.mod, which replaces its own modules with
// the working copy and so, in 1.11, names versions that are too old.
func companions(version string) []string {
	if strings.HasPrefix(version, "v1.11.") {
		return []string{"github.com/hashicorp/consul/api@v1.12.0", "github.com/hashicorp/consul/sdk@v0.9.0"}
	}
	return nil
}

type adapter struct {
	settings.Naming
	read       string
	cleanUp    bool
	user       *settings.Layers
	datacenter string
	timers     timers

	gossipKey string
	// The rest is set only in a secure run.
	authority            *pki.Authority
	management, recovery string
}

func (a *adapter) Rules() history.Rules {
	servers := []string{server}
	return a.timers.rules(history.Rules{
		// Convergence after a heal has taken 67 s. The window covers a whole
		// push/pull cycle, in which "leaving" can follow "alive".
		Deadline: 120 * time.Second,
		Window:   35 * time.Second,
		Poll:     1500 * time.Millisecond,
		Patience: 2 * time.Second,
		Layers: []history.Layer{
			{Name: "lan", KeepsDead: true},
			{Name: "wan", Kinds: servers, Observers: servers, KeepsDead: true},
			{Name: "raft", Kinds: servers, Observers: servers, HasLeader: true},
			{Name: "catalog", Observers: servers, KeepsDead: true},
		},
		EvictsUnreachable: a.cleanUp,
		// A server checks a token against its own copy of the ACLs.
		AccessLags: true,
		// Also under weaker modes of reading, so that a run shows what they give up.
		Consistency: "strict-serializable",
	})
}
