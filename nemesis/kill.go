package nemesis

import (
	"context"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var killKind = plan.Kind{
	Verb:   "kill",
	Doc:    "kill servers with SIGKILL; the heal starts them again",
	New:    func() plan.Args { return &kill{} },
	Lasts:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		targets := victim(d)
		// Killing every node at once is what tests recovery from disk.
		if d.Rand.IntN(5) == 0 {
			targets = plan.Targets{plan.Pick[plan.Target](d, plan.Majority, plan.All)}
		}
		return []plan.Step{{Args: &kill{onNodes{targets}}, For: d.Length()}}
	},
}

var stopKind = plan.Kind{
	Verb:   "stop",
	Doc:    "stop servers with SIGTERM, and SIGKILL after 30 s; the heal starts them again",
	New:    func() plan.Args { return &stop{} },
	Lasts:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &stop{onNodes{victim(d)}}, For: d.Length()}}
	},
}

// onNodes is the argument that most verbs share.
type onNodes struct {
	Nodes plan.Targets `yaml:"nodes" short:"true"`
}

func (o *onNodes) Check(s *plan.Scope) error { return s.Targets(o.Nodes) }

// running resolves the targets and keeps those that have a process.
func (o *onNodes) running(ctx context.Context, s *step) ([]*node, error) {
	chosen, err := s.resolve(ctx, o.Nodes)
	nodes := slices.DeleteFunc(slices.Clone(chosen), func(nd *node) bool { return !nd.get().running() })
	if err == nil && len(nodes) == 0 {
		err = skip("no server is running on %s", list(chosen))
	}
	return nodes, err
}

type kill struct{ onNodes }

func (k *kill) apply(ctx context.Context, s *step) error { return k.takeDown(ctx, s, cluster.Kill) }

type stop struct{ onNodes }

func (k *stop) apply(ctx context.Context, s *step) error { return k.takeDown(ctx, s, cluster.Term) }

func (o *onNodes) takeDown(ctx context.Context, s *step, sig cluster.Signal) error {
	nodes, err := o.running(ctx, s)
	if err != nil {
		return err
	}
	// A later step may have taken a node over: it then decides when the node starts.
	held := func(nd *node) bool {
		st := nd.get()
		return st.downBy == s.id() && (st.standing == member || st.standing == clone)
	}
	s.begin(s.rec.Verb+" "+list(nodes), nodes...)
	s.lasting = &fault{
		cure: "start " + list(nodes) + " again",
		over: func() bool { return !slices.ContainsFunc(nodes, held) },
		undo: func(ctx context.Context, heal *step) error {
			if !slices.ContainsFunc(nodes, held) {
				return nil
			}
			return heal.probed("the servers are running", each(nodes, func(nd *node) error {
				if !held(nd) {
					return nil
				}
				return s.n.launch(ctx, heal, nd)
			}))
		},
	}
	return s.probed("the processes are gone", each(nodes, func(nd *node) error { return s.n.halt(ctx, s, nd, sig) }))
}

// probed records how the step's effect was confirmed, unless it failed.
func (s *step) probed(how string, err error) error {
	if err == nil {
		s.rec.Probe = how
	}
	return err
}
