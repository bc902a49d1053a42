package nemesis

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/systems"
)

// The methods in this file let the harness's observer and clients ask package nodes where a node is.

// Running returns the identity of a node that has a process, and a connection
// to it that no link fault touches.
func (n *Nemesis) Running(name string) (history.Identity, systems.Conn, bool) {
	st := n.cluster.Named(name).State()
	return st.Identity, st.Conn, st.Running()
}

// Servers lists the nodes that clients should be spread over: the members and
// clones that have started, whether or not they are up now. It leaves out
// learners, and the roles that take no clients.
func (n *Nemesis) Servers() []history.Identity {
	var list []history.Identity
	for _, nd := range n.cluster.All {
		st := nd.State()
		if st.Boot > 0 && st.ShouldRun() && st.Role != history.Learner && n.cluster.System.Role(st.Kind).TakesClients {
			list = append(list, st.Identity)
		}
	}
	return list
}

// Holders names the nodes whose copies of the data can be compared: the running voters. A
// learner holds the data too, but may refuse to give its digest, as etcd's learners do.
func (n *Nemesis) Holders() []string {
	return n.cluster.Where(nodes.State.Voter).Where(nodes.State.Running).Slots()
}

// Agent returns the handle on a slot's agent.
func (n *Nemesis) Agent(name string) *cluster.Node { return agent.Node(n.cluster.Named(name).Agent) }

// LastSetup returns how a node was last started, if it ever was.
func (n *Nemesis) LastSetup(name string) (systems.Setup, bool) {
	st := n.cluster.Named(name).State()
	return st.Setup, st.Boot > 0
}

// Frozen pauses all servers and visits each node that has data, so that all the data is from
// the same moment. It is for the end of a run, and records no step.
func (n *Nemesis) Frozen(ctx context.Context, visit func(node, dataDir string)) error {
	return n.cluster.WhileAllFrozen(ctx, func() {
		for _, nd := range n.cluster.Where(nodes.State.HasData) {
			visit(nd.Slot, nd.DataDir())
		}
	})
}
