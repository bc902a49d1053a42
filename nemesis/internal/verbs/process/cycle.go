package process

import (
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
)

const cpuGroup = "cpu"

// beginCycle begins a step that freezes and continues processes in turn. The step's text is
// verb, then the targets, then rest.
func beginCycle(ctx context.Context, s *steps.Step, o steps.OnProcesses, verb, rest string, cycle cluster.Cycle) error {
	chosen, err := o.ResolveWhere(ctx, s, nodes.State.Runs)
	if err != nil {
		return err
	}
	cycle.ID, cycle.Process = s.ID(), o.Process
	aim := o.RecordTarget(s, chosen)
	s.Begin(verb+" "+aim+" "+rest, chosen...)
	s.Lasts(steps.Fault{
		HealText: "let " + aim + " run freely",
		Undo: func(ctx context.Context, heal *steps.Step) error {
			return heal.ProbeEach(func(nd *nodes.Node) (string, error) {
				freezes, err := nd.EndCycle(ctx, cycle.ID)
				if err == nil {
					err = nd.ConfirmUnfrozen(ctx)
				}
				return fmt.Sprintf("%s was found stopped %d times, for %v in all", nd.Slot, freezes.Count, freezes.Length.Round(time.Millisecond)), err
			})
		},
	})
	return s.Probed("the processes were seen to stop", steps.Each(chosen, func(nd *nodes.Node) error { return nd.BeginCycle(ctx, cycle) }))
}
