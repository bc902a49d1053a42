//go:build linux

package scylla_test

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/gocql/gocql"
	"golang.org/x/mod/semver"
	"golang.org/x/sys/unix"
)

// standInVariable names a standInHome, and makes the test binary a node of it.
const standInVariable = "SCYLLA_STAND_IN"

// standInBootstrap is long enough for nodes that start together to meet.
const standInBootstrap = 300 * time.Millisecond

// standInOptions is the part of scylla.yaml that the stand-in knows. It refuses the rest.
type standInOptions struct {
	Cluster  string `yaml:"cluster_name"`
	Listen   string `yaml:"listen_address"`
	RPC      string `yaml:"rpc_address"`
	API      string `yaml:"api_address"`
	Provider []struct {
		Class      string `yaml:"class_name"`
		Parameters []struct {
			Seeds string `yaml:"seeds"`
		} `yaml:"parameters"`
	} `yaml:"seed_provider"`
	Tokens          int    `yaml:"num_tokens"`
	Sync            string `yaml:"commitlog_sync"`
	Group0          bool   `yaml:"consistent_cluster_management"`
	SchemaCommitlog bool   `yaml:"force_schema_commit_log"`
	GossipTopology  bool   `yaml:"force_gossip_topology_changes"`
	ReplaceNode     string `yaml:"replace_node_first_boot"`
	ReplaceAddress  string `yaml:"replace_address_first_boot"`
}

func (o standInOptions) seeds() []string {
	return strings.Split(o.Provider[0].Parameters[0].Seeds, ",")
}

// standInNode is one process that stands in for a Scylla server.
type standInNode struct {
	standInOptions
	home     standInHome
	version  string
	idFile   string
	id, mode atomic.Value
}

func (n *standInNode) before(release string) bool { return semver.Compare(n.version, release) < 0 }

func (n *standInNode) is(m *standInMember) bool { return m.ID == n.id.Load() && m.active() }

// runStandIn returns only if the node gives up.
func runStandIn(home standInHome, args []string) error {
	n := &standInNode{home: home}
	if err := n.configure(args); err != nil {
		return err
	}
	running, err := home.lock(n.Listen, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = running.Close() }()
	rest, err := net.Listen("tcp", n.API+":10000")
	if err != nil {
		return err
	}
	go n.serveREST(rest)
	if err := n.join(); err != nil {
		return err
	}
	cql, err := net.Listen("tcp", n.RPC+":9042")
	if err != nil {
		return err
	}
	return serveCQL(cql, n.statement)
}

func (n *standInNode) configure(args []string) error {
	flags := flag.NewFlagSet("stand-in", flag.ContinueOnError)
	file, dir := flags.String("options-file", "", ""), flags.String("workdir", "", "")
	flags.Bool("overprovisioned", false, "")
	for _, name := range []string{"smp", "memory", "developer-mode", "collectd", "max-networking-io-control-blocks", "blocked-reactor-notify-ms"} {
		flags.String(name, "", "")
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	data, err := os.ReadFile(*file)
	if err != nil {
		return err
	}
	if err := yaml.UnmarshalWithOptions(data, &n.standInOptions, yaml.Strict()); err != nil {
		return err
	}
	c, err := n.home.load()
	if err != nil {
		return err
	}
	n.version, n.idFile = c.Version, filepath.Join(*dir, "host-id")
	n.mode.Store("STARTING")
	id, err := os.ReadFile(n.idFile)
	if errors.Is(err, os.ErrNotExist) {
		return errors.Join(os.MkdirAll(*dir, 0o700), n.takeID(gocql.MustRandomUUID().String()))
	}
	n.id.Store(string(id))
	return err
}

func (n *standInNode) takeID(id string) error {
	n.id.Store(id)
	return os.WriteFile(n.idFile, []byte(id), 0o600)
}

func (n *standInNode) join() error {
	var fresh bool
	err := n.home.change(func(c *standInCluster) error {
		if self := c.find(n.is); self != nil {
			self.Addr = n.Listen
			return nil
		}
		fresh = true
		return n.admit(c)
	})
	if err != nil {
		return err
	}
	if fresh {
		n.mode.Store("JOINING")
		time.Sleep(standInBootstrap)
	}
	defer n.mode.Store("NORMAL")
	return n.home.change(func(c *standInCluster) error {
		c.find(n.is).Status = "NORMAL"
		return nil
	})
}

// admit refuses a new node for the reasons that Scylla has.
func (n *standInNode) admit(c *standInCluster) error {
	self := &standInMember{Addr: n.Listen, Status: "BOOT"}
	gossipTopology := n.before("v6.0") || n.GossipTopology
	switch replacing := n.ReplaceNode+n.ReplaceAddress != ""; {
	case c.find(func(m *standInMember) bool { return m.ID == n.id.Load() }) != nil:
		return errors.New("a node that was removed cannot join again")
	case slices.Contains(n.seeds(), n.Listen) && (replacing || c.find(func(m *standInMember) bool { return m.Predecessor != "" }) != nil):
		return errors.New("a newcomer that is its own seed would found another cluster")
	case gossipTopology && c.find(func(m *standInMember) bool { return m.Status == "BOOT" }) != nil:
		return errors.New("another node is joining")
	case c.find((*standInMember).ghost) != nil:
		return errors.New("a replica that is needed for streaming is down")
	case replacing:
		old := c.find(func(m *standInMember) bool {
			return m.active() && (m.Addr == n.ReplaceAddress || m.ID == n.ReplaceNode && !n.before("v5.2"))
		})
		if old == nil || old.Addr != n.Listen && n.home.alive(old) {
			return fmt.Errorf("%s%s is not a dead member", n.ReplaceNode, n.ReplaceAddress)
		}
		old.Status, self.Predecessor = "replaced", old.ID
		c.Changes = append(c.Changes, "replace")
		if n.before("v5.2") {
			if err := n.takeID(old.ID); err != nil {
				return err
			}
		}
	}
	self.ID = n.id.Load().(string)
	c.Members = append(c.Members, self)
	return nil
}
