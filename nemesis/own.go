package nemesis

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Fault is a fault of your own. It is a verb that takes nodes, as "kill" does,
// so scenarios can name it and random plans can draw it.
type Fault struct {
	// Verb is in lower case, and is none of the built-in ones.
	Verb string
	Doc  string
	// Apply breaks one node, and returns nil once it has seen the effect. An
	// error ends the run as an error, unless it wraps ErrNotApplied.
	Apply func(context.Context, Victim) error
	// Undo reverses Apply, when the step's time is up or at the final heal. It is
	// nil for a fault that leaves nothing to reverse.
	Undo func(context.Context, Victim) error
}

// ErrNotApplied tells that a Fault changed nothing, for a reason that is the
// system's. The step is then recorded as skipped.
var ErrNotApplied = errors.New("the fault was not applied")

// Victim is the node that a Fault acts on.
type Victim struct {
	Identity history.Identity
	// Node is the agent, which runs commands, sends signals and edits files.
	Node    *cluster.Node
	DataDir string
	// Conn leads to the server, past any link fault. It is nil if the server is down.
	Conn systems.Conn
}

func (f Fault) kind() plan.Kind {
	return plan.Kind{
		Verb: f.Verb, Doc: f.Doc, Lasts: f.Undo != nil, Harms: f.Undo == nil,
		New: func() plan.Args { return &ownFault{fault: f} },
		Generate: func(d *plan.Draft) []plan.Step {
			drawn := plan.Step{Args: &ownFault{onNodes{victim(d)}, f}}
			if f.Undo != nil {
				drawn.For = d.Length()
			}
			return []plan.Step{drawn}
		},
	}
}

type ownFault struct {
	onNodes
	fault Fault
}

func (o *ownFault) Check(s *plan.Scope) error {
	if o.fault.Apply == nil {
		return fmt.Errorf("the fault %q has no Apply", o.fault.Verb)
	}
	return o.onNodes.Check(s)
}

func (o *ownFault) apply(ctx context.Context, s *step) error {
	nodes, err := (&onProcesses{onNodes: o.onNodes}).having(ctx, s, state.runs)
	if err != nil {
		return err
	}
	s.begin(o.fault.Verb+" "+list(nodes), nodes...)
	var hit []*node
	for _, nd := range nodes {
		if err = nd.applyOwn(ctx, s.n, o.fault.Apply); err == nil {
			hit = append(hit, nd)
		} else if !errors.Is(err, ErrNotApplied) {
			break
		}
	}
	if o.fault.Undo != nil && len(hit) > 0 {
		s.lasting = &fault{
			cure: "undo " + o.fault.Verb + " on " + list(hit),
			undo: func(ctx context.Context, _ *step) error {
				return each(hit, func(nd *node) error { return nd.applyOwn(ctx, s.n, o.fault.Undo) })
			},
		}
	}
	switch {
	case !errors.Is(err, ErrNotApplied):
		return err
	case len(hit) == 0:
		return skip("%v", err)
	}
	return nil
}

// applyOwn calls a half of a Fault, for no longer than the system's deadline.
func (nd *node) applyOwn(ctx context.Context, n *Nemesis, act func(context.Context, Victim) error) error {
	ctx, cancel := context.WithTimeout(ctx, n.rules.Deadline)
	defer cancel()
	st := nd.get()
	return act(ctx, Victim{Identity: st.Identity, Node: agent.Node(nd.Agent), DataDir: nd.dataDir(), Conn: st.conn})
}
