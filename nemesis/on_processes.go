package nemesis

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// onProcesses is the argument of the faults that act on processes.
type onProcesses struct {
	onNodes
	// Process narrows the fault to one of the processes that the system starts on a node, with its descendants.
	Process string `yaml:"process" empty:"no"`
}

func wholeVictim(d *plan.Draft) onProcesses { return onProcesses{onNodes: onNodes{victim(d)}} }

func (o *onProcesses) Check(s *plan.Scope) error {
	if o.Process == "" {
		return s.Targets(o.Nodes)
	}
	return cmp.Or(s.Targets(o.Nodes), nearest.Check("process", o.Process, s.Processes...))
}

// having resolves the targets, and keeps the nodes on which a process that the
// fault is aimed at passes the test.
func (o *onProcesses) having(ctx context.Context, s *step, test func(st state, process string) bool) ([]*node, error) {
	chosen, err := s.resolve(ctx, o.Nodes)
	nodes := slices.DeleteFunc(slices.Clone(chosen), func(nd *node) bool {
		st := nd.get()
		return !slices.ContainsFunc(st.processes, func(p string) bool { return p == cmp.Or(o.Process, p) && test(st, p) })
	})
	if err == nil && len(nodes) == 0 {
		err = skip("no %s is running on %s", cmp.Or(o.Process, "server"), list(chosen))
	}
	return nodes, err
}

// aim records the process in the step, and returns the words for what the fault hits: "n1 and n2", or "etcd on n1".
func (o *onProcesses) aim(s *step, nodes []*node) string {
	s.rec.Process = o.Process
	if o.Process == "" {
		return list(nodes)
	}
	return o.Process + " on " + list(nodes)
}
