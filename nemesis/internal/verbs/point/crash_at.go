package point

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/disk"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/process"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// CrashAt is the verb "crash-at".
var CrashAt = plan.Kind{
	Verb:     "crash-at",
	Doc:      "hold the thread that reaches a function or a line, then kill the node or cut its power; the heal starts it again",
	New:      func() plan.Args { return &crash{} },
	Lasts:    true,
	Brief:    true,
	Effect:   history.PointArmed,
	Parts:    steps.PartNames(armPart, stallPart),
	Groups:   []string{group},
	Generate: drawCrashes,
}

// drawCrashes draws several tries in a row, each with hardly any time down. Few
// points show anything, and what they show is in the restart.
func drawCrashes(d *plan.Draft) []plan.Step {
	const tries, down = 6, plan.Duration(10 * time.Millisecond)
	if !d.Can(tracing) {
		return nil
	}
	var drawn []plan.Step
	for i := range tries {
		// A leader's crash costs an election, in which no other try can be made.
		target := steps.DrawTarget(d)
		if i < tries-1 && d.Voters > 1 && d.Can(ability.NameLeader) {
			target = plan.Follower
		}
		// The short hold lets an answer leave. The long ones outlast a timer that flushes.
		hold := plan.Pick[time.Duration](d, 10, 150, 150, 200, 200, 250, 250, 300) * time.Millisecond
		drawn = append(drawn, plan.Step{Args: &crash{place: drawPlace(d, target, plan.Duration(hold))}, When: &plan.Trigger{Views: plan.Settled}, For: down})
	}
	return drawn
}

const kill, powerLoss = "kill", "power-loss"

type crash struct {
	place
	// Then is how the hold ends.
	Then plan.Word `yaml:"then" empty:"no" enum:"kill,power-loss"`
}

func (c *crash) Check(s *plan.Scope) error {
	err := cmp.Or(nearest.Check(`value of "then"`, string(cmp.Or(c.Then, kill)), kill, powerLoss), c.place.Check(s))
	if err == nil && c.Then == powerLoss {
		return disk.NeedPowerLoss(s)
	}
	return err
}

// crashes is what the steps of a run share.
type crashes struct {
	// unexamined is set from a crash until the harness has looked at what it left.
	unexamined atomic.Bool
}

func (c *crash) Apply(ctx context.Context, s *steps.Step) error {
	earlier := steps.Shared[crashes](s.Runner)
	if s.Runner.BetweenCrashes != nil && s.Cluster.Board.Trouble() == "" && earlier.unexamined.Swap(false) {
		s.Runner.BetweenCrashes(ctx)
	}
	chosen, err := c.choose(ctx, s)
	if err != nil {
		return err
	}
	s.Begin(c.text(chosen), chosen...)
	fault := nodes.ProcessFault{Step: s.ID(), Signal: cluster.Kill}
	// The agent has killed the server. This ends the node's other processes, and keeps it down.
	err = c.stop(ctx, s, func(nd *nodes.Node) error { return process.Impose(context.WithoutCancel(ctx), s, nd, fault) })
	if !steps.IsMiss(err) {
		earlier.unexamined.Store(true)
		process.LastsUntilHealed(s, fault, "start "+s.Nodes.String()+" again", "the servers are running")
	}
	if err != nil || c.Then != powerLoss {
		return err
	}
	for _, nd := range s.Nodes {
		lost, err := disk.CutPower(ctx, s, nd)
		if err != nil {
			return err
		}
		s.Record.Probe += "; " + lost
	}
	return nil
}

func (c *crash) text(chosen nodes.List) string {
	verb := "crash"
	if c.Then == powerLoss {
		verb = "cut the power of"
	}
	if c.Hold == 0 {
		return fmt.Sprintf("%s %s %s", verb, chosen, c.where())
	}
	return fmt.Sprintf("%s %s %s (held %v)", verb, chosen, c.where(), c.Hold)
}
