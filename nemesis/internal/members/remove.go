package members

import (
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
)

// Remove is the task that has another voter take a member out.
func Remove(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return takeOut(ctx, s, nd, func(ctx context.Context, conn systems.Conn, m history.Member) error {
		return conn.(systems.Remover).Remove(ctx, m)
	})
}

// Prune is [Remove] with no tombstone left.
func Prune(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return takeOut(ctx, s, nd, func(ctx context.Context, conn systems.Conn, m history.Member) error {
		return conn.(systems.Pruner).Prune(ctx, m)
	})
}

func takeOut(ctx context.Context, s *steps.Step, nd *nodes.Node, send func(context.Context, systems.Conn, history.Member) error) error {
	nd.PermitExit(s.ID(), "it was removed from the cluster")
	st := nd.State()
	st.Addr = st.KnownAddr
	err := request(ctx, s, removePart, nd, st.Change(history.Remove), func(ctx context.Context, _ *steps.Step, conn systems.Conn) error {
		return send(ctx, conn, st.Member())
	})
	if err == nil {
		nd.Removed()
	}
	return err
}

// LeaveTasks take a running member out in good order.
func LeaveTasks(c *nodes.Cluster) []Task {
	if c.Can[ability.Leave] {
		return []Task{askToLeave, Stop, Remove}
	}
	return []Task{Remove, Stop}
}

// askToLeave asks the node itself. Its answer proves nothing, since it may be cut off
// from the others, so the member is in doubt until a removal confirms that they know.
func askToLeave(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	nd.PermitExit(s.ID(), "it was asked to leave")
	st := nd.State()
	leaver, running := st.Conn.(systems.Leaver)
	if !running {
		return nil
	}
	p := s.Part(leavePart)
	p.Record.Change = st.Change(history.Doubt)
	return steps.IgnoreMiss(p.Run(func(p *steps.Step) error {
		p.Begin("ask "+nd.Slot+" to leave", nd)
		return steps.Ask(ctx, max(nodes.StopGrace, s.Cluster.System.Pace.Change), leaver.Leave)
	}))
}

// Lose is the task that marks a stopped member as lost, without telling the other members.
func Lose(_ context.Context, s *steps.Step, nd *nodes.Node) error {
	return logClaim(s, doubtPart, "give "+nd.Slot+" up for lost", nd, nd.Lose())
}

// isListed reports whether the other members may still list the node.
func isListed(st nodes.State) bool {
	return st.OnRoster() && (st.IsMember() || st.Membership == nodes.Lost)
}

// retire ends a stopped node's membership. It removes the member if the system supports that,
// and otherwise marks it as lost.
func retire(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	switch {
	case !isListed(nd.State()):
		return nil
	case s.Cluster.Can[ability.Remove]:
		return Remove(ctx, s, nd)
	}
	return Lose(ctx, s, nd)
}

// Vacate returns a task that frees the place of a stopped member for the task's
// node, which may be in the same slot.
func Vacate(old *nodes.Node) Task {
	return func(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
		st := old.State()
		if !s.Cluster.System.Succeeds || !isListed(st) {
			return retire(ctx, s, old)
		}
		st.Addr = st.KnownAddr
		nd.SetReplaces(st.Identity)
		if err := Lose(ctx, s, old); err != nil {
			return err
		}
		return awaitVacancy(ctx, s, old)
	}
}

// awaitVacancy does what an operator must before starting a successor: it waits until the
// members have noticed that the old node is down, and list nobody else as down. A successor
// that has to contact another dead node can fail beyond repair.
//
// The wait lasts at most Rules.Window, which is longer than the system's timers. Whatever is
// still wrong by then will not clear by itself, so the successor starts anyway.
func awaitVacancy(ctx context.Context, s *steps.Step, old *nodes.Node) error {
	c := s.Cluster
	return steps.IgnoreMiss(s.Part(noticePart).Run(func(p *steps.Step) error {
		p.Begin("wait until the members list "+old.Slot+", and no other node, as down", old)
		var obstacle string
		vacant, err := pause.Until(ctx, c.Rules.Window, func() bool {
			obstacle = obstacleToReplacing(c, old)
			return obstacle == ""
		})
		if err == nil && !vacant {
			return steps.Skip("after %v, %s", c.Rules.Window, obstacle)
		}
		return err
	}))
}

// obstacleToReplacing says why a successor should not start yet, or is empty. It looks only at
// layers with a failure detector.
func obstacleToReplacing(c *nodes.Cluster, old *nodes.Node) string {
	addr := old.State().KnownAddr
	for _, nd := range c.Where(nodes.State.MemberUp) {
		for _, layer := range c.Rules.Layers {
			if !layer.KeepsDead {
				continue
			}
			view, ok := c.Board.View(nd.Slot, layer.Name)
			if !ok {
				return fmt.Sprintf("%s gives no view of %s", nd.Slot, layer.Name)
			}
			i := slices.IndexFunc(view.Members, func(m history.Member) bool {
				return m.Status != history.Left && (m.Status == history.Down) != (m.Addr == addr)
			})
			if i >= 0 {
				return fmt.Sprintf("%s lists %s as %s", nd.Slot, view.Members[i].Addr, view.Members[i].Status)
			}
		}
	}
	return ""
}
