package nemesis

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

// expectSilence is the second probe of a pause, a kill or a stop. While every
// process of the node is covered, it asks the observer's questions, and ends the run
// as an error if one is answered: the history would say that the node was away.
func (n *Nemesis) expectSilence(s *step, nd *node) {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.get()
	if st.stopAsking != nil || slices.ContainsFunc(st.processes, func(p string) bool { return !st.covered(p) }) {
		return
	}
	ctx, cancel := context.WithCancel(n.life)
	nd.set(func(st *state) { st.stopAsking = cancel })
	fault := fmt.Sprintf("step %d (%s)", s.rec.Plan, s.rec.Text)
	n.tasks.Go(func() {
		question := n.firstAnswer(ctx, nd, st)
		// An answer counts only if it came before the node was let go, and before another took its address.
		if ctx.Err() == nil && nd.get().Addr == st.Addr {
			n.cfg.Abort(fmt.Errorf("%s did not silence %s, which still answers %s: either a process of the node has escaped the fault, or the answer does not come from the node's own server",
				fault, nd.slot, question))
		}
	})
}

// endSilence must be called before any process of the node can run again.
func (nd *node) endSilence() {
	nd.set(func(st *state) {
		if st.stopAsking != nil {
			st.stopAsking()
			st.stopAsking = nil
		}
	})
}

// firstAnswer asks the node until it answers or ctx ends, and names the question.
// Its connection is new, so no answer can be under way from before the fault, and
// it reaches no other node, to which a client library might turn.
func (n *Nemesis) firstAnswer(ctx context.Context, nd *node, st state) string {
	var commands atomic.Int64
	conn := n.cfg.Adapter.Connect(systems.Endpoint{
		Node: st.Identity, Abort: n.cfg.Abort,
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if !to.Addr().IsLoopback() && to.Addr().String() != st.Addr {
				return nil, fmt.Errorf("%v is not on %s", to, nd.slot)
			}
			return nd.Dial(ctx, to)
		},
		Run: func(ctx context.Context, p cluster.Process) (cluster.Output, error) {
			commands.Add(1)
			return nd.Run(ctx, p)
		},
	})
	defer func() { _ = conn.Close() }()
	answers := func(ask func(context.Context) error) bool { return n.ask(ctx, n.cfg.System.Pace.Request, ask) == nil }
	for ctx.Err() == nil {
		for _, layer := range n.rules.Layers {
			observes := len(layer.Observers) == 0 || slices.Contains(layer.Observers, st.Kind)
			if observes && answers(func(ctx context.Context) error { _, err := conn.View(ctx, layer.Name); return err }) {
				return fmt.Sprintf("with its view of %q", layer.Name)
			}
		}
		// A command can reach any node, and may rightly take a request straight to the leader.
		before := commands.Load()
		if answers(conn.Serve) && commands.Load() == before {
			return "a request"
		}
		_ = pause.For(ctx, n.rules.Poll) // the loop's condition sees the end
	}
	return ""
}
