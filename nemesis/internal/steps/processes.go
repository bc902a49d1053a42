package steps

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// OnProcesses is the argument of the faults that act on processes.
type OnProcesses struct {
	OnNodes
	// Process narrows the fault to one of the processes that the system starts on a node, with its descendants.
	Process string `yaml:"process" empty:"no"`
}

// DrawProcesses draws all the processes of one node.
func DrawProcesses(d *plan.Draft) OnProcesses { return OnProcesses{OnNodes: On(DrawTarget(d))} }

// Check implements [plan.Args].
func (o *OnProcesses) Check(s *plan.Scope) error {
	if o.Process == "" {
		return s.Targets(o.Nodes)
	}
	return cmp.Or(s.Targets(o.Nodes), nearest.Check("process", o.Process, s.Processes...))
}

// ResolveWhere resolves the targets, and keeps the nodes on which a process that the
// fault is aimed at passes the test.
func (o *OnProcesses) ResolveWhere(ctx context.Context, s *Step, test func(st nodes.State, process string) bool) (nodes.List, error) {
	resolved, err := s.Resolve(ctx, o.Nodes)
	chosen := resolved.Where(func(st nodes.State) bool {
		return slices.ContainsFunc(st.Processes, func(p string) bool { return p == cmp.Or(o.Process, p) && test(st, p) })
	})
	if err == nil && len(chosen) == 0 {
		err = Skip("no %s is running on %s", cmp.Or(o.Process, "server"), resolved)
	}
	return chosen, err
}

// RecordTarget records the process in the step, and returns what the fault hits, for the
// step's text: "n1 and n2", or "etcd on n1".
func (o *OnProcesses) RecordTarget(s *Step, chosen nodes.List) string {
	s.Record.Process = o.Process
	if o.Process == "" {
		return chosen.String()
	}
	return o.Process + " on " + chosen.String()
}
