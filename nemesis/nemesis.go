package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Config is what a nemesis works with.
type Config struct {
	// Scenario has been validated, which gave Layout. Its last slot is kept for
	// the final join.
	Scenario *plan.Scenario
	Layout   *plan.Layout
	System   systems.System
	Adapter  systems.Adapter
	Network  cluster.Network
	// Program returns the path, on a node, of a program at a version.
	Program func(node *cluster.Node, name, version string) string
	Log     *history.Writer
	// Board must observe every event of Log.
	Board *Board
	// Output receives each line that a server prints.
	Output func(node, process string, line []byte)
	// Redactor takes the secrets out of those lines first.
	Redactor secret.Redactor
	// Abort ends the run for a failure that no call returns, such as a lost agent.
	Abort func(error)
	Keep  bool
}

// Nemesis acts on the nodes of one run.
type Nemesis struct {
	cfg    Config
	rules  history.Rules
	can    abilities
	nodes  []*node
	links  linkState
	script script

	stepIDs, disks atomic.Int64
	// unsettled ends a plan that may skip steps, once its cluster has stayed in trouble.
	unsettled atomic.Bool
	// life ends at Close, and tasks holds what runs beside the steps until then.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	// changing lets one change at a time claim nodes.
	changing sync.Mutex
	// founding guards lastFounder, where founders must start in turn.
	founding    sync.Mutex
	lastFounder *node

	mu         sync.Mutex
	ids        *rand.Rand
	addresses  []netip.Addr
	names      map[plan.Word][]*node
	active     []*fault
	unfinished []*job
	// downgrading is the version that the cluster was asked to go back to, until it has.
	downgrading string
}

// New connects to the agents. It starts no server.
func New(ctx context.Context, cfg Config) (*Nemesis, error) {
	n := &Nemesis{
		cfg:       cfg,
		rules:     cfg.Adapter.Rules(),
		can:       abilitiesOf(cfg.System, cfg.Adapter),
		ids:       rand.New(rand.NewPCG(uint64(*cfg.Scenario.Seed), ^uint64(0))),
		addresses: cfg.Network.Addresses().Spare,
		names:     map[plan.Word][]*node{},
	}
	n.life, n.end = context.WithCancel(context.WithoutCancel(ctx))
	slots := cfg.Network.Slots()
	for i, slot := range slots {
		n.nodes = append(n.nodes, n.newNode(slot, cfg.Layout.Slots[i].Kind))
	}
	g, gctx := errgroup.WithContext(ctx)
	for i, nd := range n.nodes {
		g.Go(func() error { return n.connect(gctx, nd, slots[i]) })
	}
	if err := g.Wait(); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Nemesis) connect(ctx context.Context, nd *node, slot cluster.Slot) (err error) {
	nd.Agent, err = agent.On(n.cfg.Network).Connect(ctx, slot, n.cfg.Keep, cluster.Hooks{
		Log: func(process string, line []byte) {
			line = n.cfg.Redactor.Bytes(line)
			nd.noteLine(process, line)
			n.cfg.Output(slot.Name, process, line)
		},
		Match: func(_, pattern, line string) {
			n.cfg.Log.Append(history.Event{Match: &history.Match{Node: slot.Name, Pattern: pattern, Line: clip(n.cfg.Redactor.String(line))}})
		},
		Exit: func(e cluster.Exit) { n.exited(nd, e) },
		Stall: func(d time.Duration) {
			n.cfg.Log.Append(history.Event{Stall: &history.Stall{Node: slot.Name, Length: d}})
		},
		Lost: func(err error) { n.cfg.Abort(fmt.Errorf("lost the agent of %w", err)) },
	})
	if err != nil {
		return err
	}
	for _, pattern := range n.cfg.Layout.Patterns {
		if err := nd.Watch(ctx, pattern); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the connections to the servers and then those to the agents,
// which undo their faults and stop their servers unless the run is kept.
func (n *Nemesis) Close() {
	n.endRequests(n.life)
	n.end()
	var closing sync.WaitGroup
	for _, nd := range n.nodes {
		if conn := nd.get().conn; conn != nil {
			_ = conn.Close()
		}
		if nd.Agent != nil {
			closing.Go(func() { _ = nd.Close() })
		}
	}
	closing.Wait()
	n.tasks.Wait()
}

// Running returns the identity of a node that has a process, and a connection
// to it that no link fault touches.
func (n *Nemesis) Running(name string) (history.Identity, systems.Conn, bool) {
	st := n.named(name).get()
	return st.Identity, st.conn, st.running()
}

// Servers lists the nodes that clients should be spread over: the members and
// clones that have started, whether or not they are up now. Learners take no
// clients, and nor do the system's clientless kinds.
func (n *Nemesis) Servers() []history.Identity {
	var servers []history.Identity
	for _, nd := range n.nodes {
		st := nd.get()
		takesClients := st.role != history.Learner && !slices.Contains(n.cfg.System.Clientless, st.Kind)
		if st.Boot > 0 && takesClients && (st.standing == member || st.standing == clone) {
			servers = append(servers, st.Identity)
		}
	}
	return servers
}

// Holders names the running voters. A learner holds the data too, but may refuse
// to tell its digest, as etcd's do.
func (n *Nemesis) Holders() []string {
	return slotsOf(n.where(func(st state) bool { return st.voter() && st.running() }))
}

func (n *Nemesis) named(name string) *node {
	if i := slices.IndexFunc(n.nodes, func(nd *node) bool { return nd.slot == name }); i >= 0 {
		return n.nodes[i]
	}
	return nil
}

// where lists the nodes whose state passes the test.
func (n *Nemesis) where(test func(state) bool) []*node {
	return slices.DeleteFunc(slices.Clone(n.nodes), func(nd *node) bool { return !test(nd.get()) })
}

// each runs f on all the nodes at once. A failure of the harness outranks a miss.
func each(nodes []*node, f func(*node) error) error {
	errs := make([]error, len(nodes))
	var all sync.WaitGroup
	for i, nd := range nodes {
		all.Go(func() { errs[i] = f(nd) })
	}
	all.Wait()
	for _, err := range errs {
		if failure(err) != nil {
			return err
		}
	}
	return cmp.Or(errs...)
}

// Agent returns the handle on a slot's agent.
func (n *Nemesis) Agent(name string) *cluster.Node { return agent.Node(n.named(name).Agent) }
