package nemesis

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
)

// LastSetup returns how a node was last started, if it ever was.
func (n *Nemesis) LastSetup(name string) (systems.Setup, bool) {
	st := n.named(name).get()
	return st.setup, st.Boot > 0
}

// Frozen visits each node that has data while all servers are held still, so that
// their data is of one moment. It is for the end of a run, and records no step.
func (n *Nemesis) Frozen(ctx context.Context, visit func(node, dataDir string)) error {
	send := func(ctx context.Context, sig cluster.Signal) error {
		return each(n.where(state.running), func(nd *node) (err error) {
			st := nd.get()
			for _, process := range st.live {
				if !st.paused(process) {
					err = errors.Join(err, nd.signal(ctx, process, sig))
				}
			}
			return err
		})
	}
	err := send(ctx, cluster.Stop)
	for _, nd := range n.where(func(st state) bool { return st.Boot > 0 && !st.wiped }) {
		visit(nd.slot, nd.dataDir())
	}
	return errors.Join(err, send(context.WithoutCancel(ctx), cluster.Continue))
}
