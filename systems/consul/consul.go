// Package consul describes Consul: its servers and client agents, in one datacenter.
package consul

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	server = "server"
	client = "client"

	datacenter = "dc1"
	rpcPort    = 8300
	lanPort    = 8301
	wanPort    = 8302
	httpPort   = 8500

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
		},
		PassThrough: "a key of Consul's configuration, such as performance.raft_multiplier=1",
		Variations: []systems.KeyValue{
			{Key: cleanUp, Value: "false"},
			{Key: "raft_snapshot_threshold", Value: "100"},
		},
		Ports: []uint16{rpcPort, lanPort, wanPort},
		NewID: func(b [16]byte) string {
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		},
		// Leaving is not a ban: an agent that comes back joins again.
		RemovedMayReturn: true,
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
		Configure: func(c systems.Config) (systems.Adapter, error) {
			a := &adapter{read: c.Own["read"], cleanUp: c.Own[cleanUp] == "true"}
			var err error
			a.extra, err = nest(c.Extra)
			return a, err
		},
	}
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
	read    string
	cleanUp bool
	extra   []byte
}

func (a *adapter) Rules() history.Rules {
	servers := []string{server}
	return history.Rules{
		// Convergence after a heal has taken 67 s. The window covers a whole
		// push/pull cycle, in which "leaving" can follow "alive".
		Deadline: 120 * time.Second,
		Window:   35 * time.Second,
		Poll:     1500 * time.Millisecond,
		Patience: 2 * time.Second,
		Layers: []history.Layer{
			{Name: "lan", KeepsDead: true},
			{Name: "wan", Kinds: servers, Observers: servers, KeepsDead: true},
			{Name: "raft", Kinds: servers, Observers: servers},
			{Name: "catalog", Observers: servers, KeepsDead: true},
		},
		EvictsUnreachable: a.cleanUp,
	}
}

type config struct {
	Name               string   `json:"node_name"`
	Datacenter         string   `json:"datacenter"`
	DataDir            string   `json:"data_dir"`
	Bind               string   `json:"bind_addr"`
	Client             string   `json:"client_addr"`
	Server             bool     `json:"server"`
	BootstrapExpect    int      `json:"bootstrap_expect,omitempty"`
	RetryJoin          []string `json:"retry_join,omitempty"`
	RetryInterval      string   `json:"retry_interval"`
	DisableUpdateCheck bool     `json:"disable_update_check"`
	Autopilot          struct {
		CleanUp bool `json:"cleanup_dead_servers"`
	} `json:"autopilot"`
}

func (a *adapter) Launch(l systems.Launch) (systems.Setup, error) {
	c := config{
		Name:       l.Self.Name,
		Datacenter: datacenter,
		DataDir:    l.DataDir,
		Bind:       l.Self.Addr,
		Client:     l.Self.Addr,
		Server:     l.Self.Kind == server,
		// Only the first join is hurried. Every other timer keeps its default.
		RetryInterval:      "1s",
		DisableUpdateCheck: true,
	}
	c.Autopilot.CleanUp = a.cleanUp
	if c.Server && l.Founder {
		c.BootstrapExpect = l.Founders
	}
	for _, m := range l.Members {
		if m.Kind == server && m.Addr != l.Self.Addr {
			c.RetryJoin = append(c.RetryJoin, m.Addr)
		}
	}
	data, err := json.MarshalIndent(c, "", "  ")
	own, extra := path.Join(l.ConfigDir, "consul.json"), path.Join(l.ConfigDir, "settings.json")
	return systems.Setup{
		Files: []systems.File{
			{Path: own, Data: data},
			{Path: extra, Data: a.extra},
			{Path: path.Join(l.DataDir, "node-id"), Data: []byte(l.Self.ID)},
		},
		Processes: []cluster.Process{{
			Name: "consul",
			Path: l.Program("consul"),
			// The later file wins, so no setting can move a node or turn update checks on.
			Args: []string{"agent", "-config-file=" + extra, "-config-file=" + own},
		}},
	}, err
}

// nest turns a.b=1 into {"a": {"b": 1}}.
func nest(settings []systems.KeyValue) ([]byte, error) {
	object := map[string]json.RawMessage{}
	inner := map[string][]systems.KeyValue{}
	for _, s := range settings {
		if head, rest, ok := strings.Cut(s.Key, "."); ok {
			inner[head] = append(inner[head], systems.KeyValue{Key: rest, Value: s.Value})
		} else if object[s.Key] = []byte(s.Value); !json.Valid(object[s.Key]) {
			object[s.Key] = []byte(strconv.Quote(s.Value))
		}
	}
	for head, settings := range inner {
		if _, taken := object[head]; taken {
			return nil, fmt.Errorf("%q is set both to a value and to keys below it", head)
		}
		var err error
		if object[head], err = nest(settings); err != nil {
			return nil, err
		}
	}
	return json.Marshal(object)
}
