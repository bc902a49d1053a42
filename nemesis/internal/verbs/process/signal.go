// Package process has the verbs that end, freeze or slow the processes of a node.
package process

import (
	"context"
	"fmt"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
)

// ResolveKillable resolves the targets of a kill or a stop. It also accepts a process that another
// kill or stop already keeps down, which then stays down until both faults have ended.
func ResolveKillable(ctx context.Context, s *steps.Step, on steps.OnProcesses) (nodes.List, error) {
	return on.ResolveWhere(ctx, s, func(st nodes.State, process string) bool {
		return st.Runs(process) || st.KeptDown(process) || st.RestartDue
	})
}

// takeDown carries out a kill or a stop.
func takeDown(ctx context.Context, s *steps.Step, on steps.OnProcesses, sig cluster.Signal) error {
	chosen, err := ResolveKillable(ctx, s, on)
	if err != nil {
		return err
	}
	aim := on.RecordTarget(s, chosen)
	s.Begin(s.Record.Verb+" "+aim, chosen...)
	return KeepDown(ctx, s, sig, aim)
}

// KeepDown ends the processes of a step that has begun, and starts them again at its heal. The aim names them.
func KeepDown(ctx context.Context, s *steps.Step, sig cluster.Signal, aim string) error {
	return impose(ctx, s, sig, "start "+aim+" again", "the processes are gone", "the servers are running")
}

// impose carries out a pause, a kill or a stop that has begun. The probes say
// what was seen after the fault and after its heal.
func impose(ctx context.Context, s *steps.Step, sig cluster.Signal, healText, probe, healProbe string) error {
	f := nodes.ProcessFault{Step: s.ID(), Process: s.Record.Process, Signal: sig}
	LastsUntilHealed(s, f, healText, healProbe)
	return s.Probed(probe, steps.Each(s.Nodes, func(nd *nodes.Node) error { return Impose(ctx, s, nd, f) }))
}

// LastsUntilHealed registers the heal that ends a fault on the step's nodes.
func LastsUntilHealed(s *steps.Step, f nodes.ProcessFault, healText, healProbe string) {
	over := func() bool { return len(s.Nodes.Where(func(st nodes.State) bool { return st.InForce(f) })) == 0 }
	s.Lasts(steps.Fault{
		HealText: healText,
		Over:     over,
		Undo: func(ctx context.Context, heal *steps.Step) error {
			wasOver := over()
			err := steps.Each(s.Nodes, func(nd *nodes.Node) error { return nd.Release(ctx, heal.ID(), f) })
			overlapped := s.Nodes.Where(func(st nodes.State) bool { return st.Overlaps(f) })
			switch {
			case wasOver:
				return err
			case len(overlapped) > 0:
				return heal.Probed("another fault still covers "+overlapped.String(), err)
			}
			return heal.Probed(healProbe, err)
		},
	})
}

// Impose puts a step's fault on one node, which must not answer from then on.
func Impose(ctx context.Context, s *steps.Step, nd *nodes.Node, f nodes.ProcessFault) error {
	err := nd.Impose(ctx, f)
	if err == nil {
		nd.ExpectSilence(fmt.Sprintf("step %d (%s)", s.Record.Plan, s.Record.Text))
	}
	return err
}
