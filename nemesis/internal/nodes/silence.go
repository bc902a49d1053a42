package nodes

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
)

// ExpectSilence is the second probe of a pause, a kill or a stop. While faults cover every
// process of the node, it keeps asking the node for views and requests, as the observer does.
// An answer ends the run as an error, since the history would wrongly say that the node was
// down.
func (nd *Node) ExpectSilence(fault string) {
	nd.control.Lock()
	defer nd.control.Unlock()
	c, st := nd.cluster, nd.State()
	if st.endSilence != nil || slices.ContainsFunc(st.Processes, func(p string) bool { return !st.covered(p) }) {
		return
	}
	ctx, cancel := context.WithCancel(c.life)
	nd.set(func(st *State) { st.endSilence = cancel })
	c.background.Go(func() {
		question := nd.firstAnswer(ctx, st)
		// An answer counts only if it came before the fault ended, and before another node
		// took this one's address.
		if ctx.Err() == nil && nd.State().Addr == st.Addr {
			c.Abort(fmt.Errorf("%s did not silence %s, which still answers %s: either a process of the node has escaped the fault, or the answer does not come from the node's own server",
				fault, nd.Slot, question))
		}
	})
}

// allowAnswers ends ExpectSilence. It must be called before any process of the node can run again.
func (nd *Node) allowAnswers() {
	nd.set(func(st *State) {
		if st.endSilence != nil {
			st.endSilence()
			st.endSilence = nil
		}
	})
}

// firstAnswer asks the node until it answers or ctx ends, and returns words for what was
// answered. It opens a new connection, so that no answer from before the fault can arrive.
// That connection dials only this node, since a client library might otherwise fail over to
// another.
func (nd *Node) firstAnswer(ctx context.Context, st State) string {
	c := nd.cluster
	var commands atomic.Int64
	conn := c.Adapter.Connect(systems.Endpoint{
		Node: st.Identity, Abort: c.Abort, Names: c.Names,
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if !to.Addr().IsLoopback() && to.Addr().String() != st.Addr {
				return nil, fmt.Errorf("%v is not on %s", to, nd.Slot)
			}
			return nd.Dial(ctx, to)
		},
		Run: func(ctx context.Context, p cluster.Process) (cluster.Output, error) {
			commands.Add(1)
			return nd.Run(ctx, p)
		},
	})
	defer func() { _ = conn.Close() }()
	answers := func(ask func(context.Context) error) bool {
		ctx, cancel := context.WithTimeout(ctx, c.System.Pace.Request)
		defer cancel()
		return ask(ctx) == nil
	}
	for ctx.Err() == nil {
		for _, layer := range c.Rules.Layers {
			if observes(layer, st.Kind) && answers(func(ctx context.Context) error { _, err := conn.View(ctx, layer.Name); return err }) {
				return fmt.Sprintf("with its view of %q", layer.Name)
			}
		}
		// An adapter that serves by running a command is not limited by the Dial above, and
		// the command may rightly go straight to the leader. So such an answer does not count.
		before := commands.Load()
		if !st.Setup.Unchecked && answers(conn.Serve) && commands.Load() == before {
			return "a request"
		}
		_ = pause.For(ctx, c.Rules.Poll) // the loop's condition sees the end
	}
	return ""
}
