// Package clock has the verbs that make the wall clock of a node wrong.
package clock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	skewing    = plan.Ability(cluster.Skewing)
	clockGroup = "clock"
)

// Jump is the verb "clock-jump".
var Jump = plan.Kind{
	Verb:   "clock-jump",
	Doc:    "set the wall clock of nodes ahead or behind; the heal sets it right",
	New:    func() plan.Args { return &jump{} },
	Lasts:  true,
	Effect: history.ClockWrong,
	Groups: []string{clockGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(skewing) {
			return nil
		}
		return []plan.Step{{Args: new(drawJump(d)), For: d.Length()}}
	},
}

// drawJump ranges from a poorly kept clock to one in the wrong time zone.
func drawJump(d *plan.Draft) jump {
	by := plan.Pick(d, 250*time.Millisecond, 5*time.Second, 2*time.Minute, 3*time.Hour)
	return jump{steps.DrawProcesses(d), quantity.Offset(plan.Pick(d, by, -by))}
}

type jump struct {
	steps.OnProcesses
	By quantity.Offset `yaml:"by"`
}

func (c *jump) Check(s *plan.Scope) error {
	if c.By == 0 {
		return errors.New(`"by" must say how wrong the clock is, such as 30s or -1h`)
	}
	return cmp.Or(c.OnProcesses.Check(s), s.Need(skewing))
}

func (c *jump) Apply(ctx context.Context, s *steps.Step) error { return c.skew(ctx, s, 0) }

// skew takes stopped nodes too, which then start with the wrong time.
func (c *jump) skew(ctx context.Context, s *steps.Step, period time.Duration) error {
	chosen, err := s.Resolve(ctx, c.Nodes)
	if err != nil {
		return err
	}
	if c.Process != "" {
		// A node that has never started may yet run the process.
		named := chosen
		chosen = named.Where(func(st nodes.State) bool { return st.Boot == 0 || slices.Contains(st.Processes, c.Process) })
		if len(chosen) == 0 {
			return steps.Skip("there is no %s on %s", c.Process, named)
		}
	}
	aim := c.RecordTarget(s, chosen)
	text := fmt.Sprintf("set the clock of %s %s", aim, c.By.Direction())
	if period > 0 {
		text += fmt.Sprintf(" and back, every %v", period)
	}
	s.Begin(text, chosen...)
	s.Lasts(steps.Fault{
		HealText: "set the clock of " + aim + " right",
		Undo: func(ctx context.Context, heal *steps.Step) error {
			return setSkew(ctx, heal, cluster.Skew{ID: s.ID(), Process: c.Process})
		},
	})
	return setSkew(ctx, s, cluster.Skew{ID: s.ID(), Offset: time.Duration(c.By), Period: period, Process: c.Process})
}

func setSkew(ctx context.Context, s *steps.Step, skew cluster.Skew) error {
	return s.ProbeEach(func(nd *nodes.Node) (string, error) {
		read, err := nd.SetSkew(ctx, skew)
		return fmt.Sprintf("a process on %s reads its clock about %s", nd.Slot, quantity.Offset(read.Round(time.Millisecond)).Direction()), err
	})
}
