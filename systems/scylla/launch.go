package scylla

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
)

// options is scylla.yaml. It takes the place of the shipped one.
type options struct {
	ClusterName   string         `yaml:"cluster_name"`
	ListenAddress string         `yaml:"listen_address"`
	RPCAddress    string         `yaml:"rpc_address"`
	APIAddress    string         `yaml:"api_address"`
	SeedProvider  []seedProvider `yaml:"seed_provider"`
	NumTokens     int            `yaml:"num_tokens"`
	CommitlogSync string         `yaml:"commitlog_sync"`

	Group0           bool   `yaml:"consistent_cluster_management"`
	SchemaCommitlog  bool   `yaml:"force_schema_commit_log,omitempty"`
	GossipTopology   bool   `yaml:"force_gossip_topology_changes,omitempty"`
	RepairingChanges string `yaml:"allowed_repair_based_node_ops,omitempty"`
	ReplaceNode      string `yaml:"replace_node_first_boot,omitempty"`
	ReplaceAddress   string `yaml:"replace_address_first_boot,omitempty"`
}

type seedProvider struct {
	Class      string     `yaml:"class_name"`
	Parameters []seedList `yaml:"parameters"`
}

type seedList struct {
	Seeds string `yaml:"seeds"`
}

// smallNode fits several nodes on one machine. --set can change each.
var smallNode = map[string]string{
	"smp":            "1",
	"memory":         "1G",
	"developer-mode": "1",
	"collectd":       "0",
	// At the default, a few nodes use up the kernel's usual limit on AIO.
	"max-networking-io-control-blocks": "1000",
	// As in the official image: stalls are routine on a shared machine.
	"blocked-reactor-notify-ms": "999999999",
}

// reserved are the flags on which the harness's picture of a node depends.
var reserved = []string{
	"options-file", "workdir", "overprovisioned", "listen-address", "rpc-address", "api-address", "broadcast-address",
	"api-port", "native-transport-port", "storage-port", "seed-provider-parameters",
	"consistent-cluster-management", "force-gossip-topology-changes",
	"replace-node-first-boot", "replace-address-first-boot", "replace-address",
}

// nodeFlags lays the user's flags over the defaults, since Scylla refuses a
// flag that is given twice. It takes scylla.yaml's spelling too.
func nodeFlags(stockTimers bool, settings []systems.KeyValue) (map[string]string, error) {
	flags := maps.Clone(smallNode)
	if !stockTimers {
		maps.Copy(flags, shortTimers)
	}
	for _, s := range settings {
		name := strings.ReplaceAll(strings.TrimLeft(s.Key, "-"), "_", "-")
		if slices.Contains(reserved, name) {
			return nil, fmt.Errorf("%s cannot be set: sunder sets it for each node", s.Key)
		}
		flags[name] = s.Value
	}
	return flags, nil
}

func (a *adapter) Launch(l systems.Launch) (systems.Setup, error) {
	version := l.Self.Version
	raftTopology := since(version, raftTopologyRelease)
	switch {
	case a.group0 && !since(version, group0Release):
		return systems.Setup{}, fmt.Errorf("scylla %s has no group 0: pass --set group0=false", version)
	case !a.group0 && raftTopology:
		return systems.Setup{}, fmt.Errorf("scylla %s always has group 0: leave out group0=false", version)
	case a.gossipTopology && since(version, raftOnlyRelease):
		return systems.Setup{}, fmt.Errorf("scylla %s has no gossip topology: leave out topology=gossip", version)
	}
	o := options{
		ClusterName:   "sunder",
		ListenAddress: l.Self.Addr,
		RPCAddress:    l.Self.Addr,
		APIAddress:    l.Self.Addr,
		SeedProvider: []seedProvider{{
			Class:      "org.apache.cassandra.locator.SimpleSeedProvider",
			Parameters: []seedList{{Seeds: strings.Join(seeds(l), ",")}},
		}},
		NumTokens: 16,
		// By default a write is acknowledged up to 10 s before it is on disk, and a
		// kill may lose it by design.
		CommitlogSync:   "batch",
		Group0:          a.group0,
		SchemaCommitlog: a.group0 && !raftTopology,
		GossipTopology:  a.gossipTopology && raftTopology,
	}
	if !since(version, repairingRelease) {
		// By default a removal copies from one replica, which may lack a write that a
		// quorum took. Scylla's manual asks the operator to repair for that reason.
		o.RepairingChanges = "replace,removenode"
	}
	switch old := l.Replaces; {
	case old == nil:
	case old.ID != "" && since(version, group0Release):
		o.ReplaceNode = old.ID
	default:
		o.ReplaceAddress = old.Addr
	}
	data, err := yaml.Marshal(o)
	file := path.Join(l.ConfigDir, "scylla.yaml")
	args := []string{"--options-file=" + file, "--workdir=" + l.DataDir, "--overprovisioned"}
	for _, name := range slices.Sorted(maps.Keys(a.flags)) {
		args = append(args, "--"+name+"="+a.flags[name])
	}
	// The server runs bare: the image's supervisord would undo a kill.
	return systems.Setup{
		Files:     []systems.File{{Path: file, Data: data}},
		Processes: []cluster.Process{{Name: "scylla", Path: l.Program("scylla"), Args: args}},
	}, err
}

// seeds are a node's first contacts. A node that finds itself first among them
// founds a cluster, so the founders share one, and no later node is its own.
func seeds(l systems.Launch) []string {
	var addrs []string
	for _, m := range l.Members {
		if l.Founder {
			return []string{m.Addr}
		}
		if m.Addr != l.Self.Addr && (l.Replaces == nil || m.Addr != l.Replaces.Addr) {
			addrs = append(addrs, m.Addr)
		}
	}
	return addrs
}
