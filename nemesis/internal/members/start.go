package members

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
)

// Start is the task that starts a node.
func Start(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return runStart(ctx, s.Part(startPart), nd, "start "+nd.Slot)
}

// StartAsOwnStep starts a node in a top-level step, outside any change.
func StartAsOwnStep(ctx context.Context, r *steps.Runner, nd *nodes.Node) error {
	return runStart(ctx, r.NewStep(startPart.Name, ""), nd, "start "+nd.Slot)
}

// Supervise starts a failed server again, as a supervisor would. A miss is only recorded in the history.
func Supervise(ctx context.Context, r *steps.Runner, nd *nodes.Node) error {
	return steps.IgnoreMiss(runStart(ctx, r.NewStep(startPart.Name, ""), nd, "restart "+nd.Slot+" after its failure, as a supervisor would"))
}

func runStart(ctx context.Context, s *steps.Step, nd *nodes.Node, text string) error {
	done, err := awaitFoundersTurn(ctx, s.Runner, nd)
	defer done()
	if err != nil {
		return err
	}
	s.Record.Change = nd.Enroll()
	s.Cluster.UpdateIdleVersions()
	return s.Run(func(s *steps.Step) error {
		s.Begin(text, nd)
		return s.Probed("the server was started", nd.Boot(ctx, s.ID()))
	})
}

// EndPermit is for the heal of a fault that let a server exit. It ends the permit
// that the fault's step holds, and starts the server if it did exit.
func EndPermit(ctx context.Context, heal *steps.Step, nd *nodes.Node) error {
	// A server that has only just run into the fault needs a moment to exit.
	if err := pause.For(ctx, nodes.RestartDelay); err != nil {
		return err
	}
	nd.DropPermit(heal.Record.Undoes)
	if st := nd.State(); st.IsMember() && st.Boot > 0 && !st.Running() && st.DownBy == 0 && !st.Busy {
		return Start(ctx, heal, nd)
	}
	return nil
}

// Await is the task that waits until a node serves. A joining server gives up
// when it cannot reach the cluster, and is then started again.
func Await(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	c := s.Cluster
	return s.Part(awaitPart).Run(func(p *steps.Step) error {
		p.Begin("wait until "+nd.Slot+" serves", nd)
		why, firstBoot := errors.New("it is not running"), nd.State().Boot
		for deadline := time.Now().Add(c.Rules.Deadline); time.Now().Before(deadline); {
			switch st := nd.State(); {
			case st.Running():
				why = steps.Ask(ctx, c.System.Pace.Request, st.Conn.Serve)
				if !steps.IsMiss(why) {
					return why
				}
			case st.Damaged:
				return steps.Fail("%s has exited", nd.Slot)
			case st.DownBy == 0:
				if err := pause.For(ctx, nodes.RestartDelay); err != nil {
					return err
				}
				if nd.State().Halted {
					continue
				}
				if err := Start(ctx, s, nd); err != nil {
					return err
				}
			}
			if err := pause.For(ctx, 100*time.Millisecond); err != nil {
				return err
			}
		}
		if st := nd.State(); st.Boot > firstBoot && st.ExitCause != "" {
			why = fmt.Errorf("it has exited with %q", st.ExitCause)
		}
		return steps.Fail("%s does not serve after %v: %v", nd.Slot, c.Rules.Deadline, why)
	})
}
