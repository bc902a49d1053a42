package members

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
)

// The tasks in this file act on a node itself, and ask nothing of the other members.

// Stop is the task that ends a node's servers with SIGTERM.
func Stop(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return halt(ctx, s.Part(stopPart), nd, cluster.Term)
}

// Kill is the task that ends them with SIGKILL.
func Kill(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return halt(ctx, s.Part(killPart), nd, cluster.Kill)
}

// KillIfRunning also keeps the heal of an earlier kill from starting the node.
func KillIfRunning(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	if nd.State().Running() {
		return Kill(ctx, s, nd)
	}
	return nd.Halt(ctx, s.ID(), cluster.Kill)
}

// keepDown comes before whatever needs a node to be stopped. Another step may have started the
// node since the change stopped it, and a server cannot work once its address or data is gone.
func keepDown(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	if st := nd.State(); st.Halted || st.Boot == 0 {
		return nil
	}
	return KillIfRunning(ctx, s, nd)
}

func halt(ctx context.Context, part *steps.Step, nd *nodes.Node, sig cluster.Signal) error {
	return part.Run(func(p *steps.Step) error {
		p.Begin(p.Record.Verb+" "+nd.Slot, nd)
		return p.Probed("the processes are gone", nd.Halt(ctx, p.ID(), sig))
	})
}

// Flush is the task that asks a server to flush and take no more requests, as a Kubernetes
// pre-stop hook would. As with such a hook, its failure does not stop the change.
func Flush(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	drainer, ok := nd.State().Conn.(systems.Drainer)
	if !ok {
		return nil
	}
	return steps.IgnoreMiss(s.Part(flushPart).Run(func(p *steps.Step) error {
		p.Begin("ask "+nd.Slot+" to flush and take no more requests", nd)
		return steps.Ask(ctx, nodes.StopGrace, drainer.Drain)
	}))
}

// Sleep returns a task that waits for d.
func Sleep(d time.Duration) Task {
	return func(ctx context.Context, _ *steps.Step, _ *nodes.Node) error { return pause.For(ctx, d) }
}

// Wipe is the task that deletes a stopped node's data.
func Wipe(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	if err := keepDown(ctx, s, nd); err != nil {
		return err
	}
	return s.Part(wipePart).Run(func(p *steps.Step) error {
		p.Begin("delete the data of "+nd.Slot, nd)
		return p.Probed("the data is gone", nd.Wipe(ctx))
	})
}

func copyDataFrom(donor *nodes.Node) Task {
	return func(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
		return s.Part(copyPart).Run(func(p *steps.Step) error {
			p.Begin(fmt.Sprintf("copy the data of %s to %s", donor.Slot, nd.Slot), nd, donor)
			if !donor.State().HasData() {
				return steps.Skip("%s has no data", donor.Slot)
			}
			return nd.CopyDataFrom(ctx, p.ID(), donor)
		})
	}
}

// Move returns a task that gives a stopped node the address of a stopped donor,
// which gets an unused one. With no donor, the node gets the unused one.
func Move(donor *nodes.Node) Task {
	return func(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
		if err := keepDown(ctx, s, nd); err != nil {
			return err
		}
		return s.Part(movePart).Run(func(p *steps.Step) error {
			unused, err := s.Cluster.NewAddress()
			if err != nil {
				return err
			}
			if donor == nil {
				p.Begin(fmt.Sprintf("move %s to %v", nd.Slot, unused), nd)
				return p.Probed(nd.Move(ctx, unused))
			}
			taken := netip.MustParseAddr(donor.State().Addr)
			p.Begin(fmt.Sprintf("give %s the address of %s, %v", nd.Slot, donor.Slot, taken), nd, donor)
			if _, err := donor.Move(ctx, unused); err != nil {
				return err
			}
			return p.Probed(nd.Move(ctx, taken))
		})
	}
}
