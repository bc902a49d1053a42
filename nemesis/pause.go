package nemesis

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var pauseKind = plan.Kind{
	Verb:   "pause",
	Doc:    "freeze servers with SIGSTOP, as a long garbage collection would",
	New:    func() plan.Args { return &freeze{} },
	Lasts:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &freeze{onNodes{victim(d)}}, For: d.Length()}}
	},
}

type freeze struct{ onNodes }

func (p *freeze) apply(ctx context.Context, s *step) error {
	nodes, err := p.running(ctx, s)
	if err != nil {
		return err
	}
	s.begin("pause "+list(nodes), nodes...)
	s.lasting = &fault{
		cure: "resume " + list(nodes),
		undo: func(ctx context.Context, heal *step) error {
			return heal.probed("the processes are running", each(nodes, func(nd *node) error { return nd.thaw(ctx, s) }))
		},
	}
	return s.probed("the processes are stopped", each(nodes, func(nd *node) error { return nd.freeze(ctx, s) }))
}

func (nd *node) freeze(ctx context.Context, by *step) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	nd.set(func(st *state) {
		if st.running() {
			st.pausedBy = by.id()
		}
	})
	return nd.drive(ctx, cluster.Stop, cluster.Paused)
}

// thaw does nothing if the node has been restarted, or paused by a later step.
func (nd *node) thaw(ctx context.Context, by *step) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	if nd.get().pausedBy != by.id() {
		return nil
	}
	if err := nd.drive(ctx, cluster.Continue, cluster.Running); err != nil {
		return err
	}
	nd.set(func(st *state) { st.pausedBy = 0 })
	return nil
}

func (nd *node) drive(ctx context.Context, sig cluster.Signal, want cluster.State) error {
	for _, process := range nd.get().processes {
		if err := nd.signal(ctx, process, sig); err != nil {
			return err
		}
		if err := nd.confirm(ctx, process, want); err != nil {
			return err
		}
	}
	return nil
}
