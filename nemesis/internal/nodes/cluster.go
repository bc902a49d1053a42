// Package nodes knows what is in each slot of a run, and is the only writer of
// that state.
//
// Steps overlap, and a server may exit at any moment. So other packages only read
// copies, from [Node.State], and change a node through a method that names the
// transition: [Node.Boot], [Node.Impose], [Node.Move], [Node.Removed] and so on.
// Each keeps the fields consistent under the node's lock. The package knows no
// verb, and logs only identities, exits and what the agents report.
package nodes

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/nemesis/internal/board"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Config has the fields of nemesis.Config, which documents them.
type Config struct {
	Scenario *plan.Scenario
	Layout   *plan.Layout
	System   systems.System
	Adapter  systems.Adapter
	Network  cluster.Network
	Program  func(node *cluster.Node, name, version string) string
	Log      *history.Writer
	Board    *board.Board
	Output   func(node, process string, line []byte)
	Redactor secret.Redactor
	Abort    func(error)
	Keep     bool
	// Restart starts a failed server again, as a step of the history.
	Restart func(context.Context, *Node) error
}

// Cluster is the nodes of one run.
type Cluster struct {
	Config
	Rules history.Rules
	Can   ability.Set
	// Groups are the system's, the main one first.
	Groups []history.Group
	// All has every slot, idle ones too.
	All List

	links links
	names names
	disks atomic.Int64
	// life is cancelled by Close, which then waits for the goroutines in background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu        sync.Mutex
	ids       *rand.Rand
	addresses []netip.Addr
	// first holds the identities that the cluster was founded with.
	first []history.Identity
}

// Connect reaches the agents. It starts no server.
func Connect(ctx context.Context, cfg Config) (*Cluster, error) {
	c := &Cluster{
		Config:    cfg,
		Rules:     cfg.Adapter.Rules(),
		Can:       ability.Of(cfg.System, cfg.Adapter),
		Groups:    cfg.System.Groups(),
		ids:       rand.New(rand.NewPCG(uint64(*cfg.Scenario.Seed), ^uint64(0))),
		addresses: cfg.Network.Addresses().Spare,
	}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	slots := cfg.Network.Slots()
	for i, slot := range slots {
		c.All = append(c.All, c.newNode(slot, cfg.Layout.Slots[i].Kind))
	}
	g, gctx := errgroup.WithContext(ctx)
	for i, nd := range c.All {
		g.Go(func() error { return c.connect(gctx, nd, slots[i]) })
	}
	err := g.Wait()
	if err == nil {
		err = c.publishNames(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) connect(ctx context.Context, nd *Node, slot cluster.Slot) (err error) {
	nd.Agent, err = agent.On(c.Network).Connect(ctx, slot, c.Keep, cluster.Hooks{
		Log: func(process string, line []byte) {
			line = c.Redactor.Bytes(line)
			nd.noteLine(process, line)
			c.Output(slot.Name, process, line)
		},
		Match: func(_, pattern, line string) {
			line = text.Clip(c.Redactor.String(line), longestLine)
			c.Log.Append(history.Event{Match: &history.Match{Node: slot.Name, Pattern: pattern, Line: line}})
		},
		Exit: nd.exited,
		Stall: func(d time.Duration) {
			c.Log.Append(history.Event{Stall: &history.Stall{Node: slot.Name, Length: d}})
		},
		Lost: func(err error) { c.Abort(fmt.Errorf("lost the agent of %w", err)) },
	})
	if err != nil {
		return err
	}
	for _, pattern := range c.Layout.Patterns {
		if err := nd.Watch(ctx, pattern); err != nil {
			return err
		}
	}
	if !c.Layout.Tracked {
		return nil
	}
	return nd.TrackDisk(ctx, cmp.Or(c.Layout.WriteBack, defaultWriteBack))
}

// Life is a context that outlasts every step, and ends at Close.
func (c *Cluster) Life() context.Context { return c.life }

// Close closes the connections to the servers, and then those to the agents.
func (c *Cluster) Close() {
	c.end()
	var closing sync.WaitGroup
	for _, nd := range c.All {
		if conn := nd.State().Conn; conn != nil {
			_ = conn.Close()
		}
		if nd.Agent != nil {
			closing.Go(func() { _ = nd.Close() })
		}
	}
	closing.Wait()
	c.background.Wait()
}

// Named returns the node in a slot, or nil if there is no such slot.
func (c *Cluster) Named(slot string) *Node {
	if i := slices.IndexFunc(c.All, func(nd *Node) bool { return nd.Slot == slot }); i >= 0 {
		return c.All[i]
	}
	return nil
}

// Where lists the nodes whose state passes the test.
func (c *Cluster) Where(test func(State) bool) List { return c.All.Where(test) }

// roleOf returns Voter for the kinds of node that make up the main group, and no role for the others.
func (c *Cluster) roleOf(kind string) history.Role {
	if slices.Contains(c.Groups[0].Kinds, kind) {
		return history.Voter
	}
	return ""
}

// newID draws a member ID from the run's seed. It returns "" if the system chooses IDs itself.
func (c *Cluster) newID() string {
	if c.System.NewID == nil {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var random [16]byte
	for i := range random {
		random[i] = byte(c.ids.Uint32())
	}
	return c.System.NewID(random)
}

// NewAddress returns an address that no node of the run has had.
func (c *Cluster) NewAddress() (netip.Addr, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.addresses) == 0 {
		return netip.Addr{}, errors.New("the run's network has no unused address left")
	}
	addr := c.addresses[0]
	c.addresses = c.addresses[1:]
	return addr, nil
}
