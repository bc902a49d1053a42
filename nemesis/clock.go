package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const skewing = plan.Ability(cluster.Skewing)

var clockJumpKind = plan.Kind{
	Verb:   "clock-jump",
	Doc:    "set the wall clock of nodes ahead or behind; the heal sets it right",
	New:    func() plan.Args { return &clockJump{} },
	Lasts:  true,
	Groups: []string{clockGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(skewing) {
			return nil
		}
		return []plan.Step{{Args: new(drawJump(d)), For: d.Length()}}
	},
}

var clockStrobeKind = plan.Kind{
	Verb:   "clock-strobe",
	Doc:    "flip the wall clock of nodes between a wrong time and the true one",
	New:    func() plan.Args { return &clockStrobe{} },
	Lasts:  true,
	Groups: []string{clockGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(skewing) {
			return nil
		}
		return []plan.Step{{Args: &clockStrobe{drawJump(d), drawMilliseconds(d, 10, 100, 1000)}, For: d.Length()}}
	},
}

// drawJump ranges from a poorly kept clock to one in the wrong time zone.
func drawJump(d *plan.Draft) clockJump {
	by := plan.Pick(d, 250*time.Millisecond, 5*time.Second, 2*time.Minute, 3*time.Hour)
	return clockJump{wholeVictim(d), offset(plan.Pick(d, by, -by))}
}

type clockJump struct {
	onProcesses
	By offset `yaml:"by"`
}

func (c *clockJump) Check(s *plan.Scope) error {
	if c.By == 0 {
		return errors.New(`"by" must say how wrong the clock is, such as 30s or -1h`)
	}
	return cmp.Or(c.onProcesses.Check(s), s.Need(skewing))
}

func (c *clockJump) apply(ctx context.Context, s *step) error { return c.skew(ctx, s, 0) }

type clockStrobe struct {
	clockJump
	// Every is the time from one flip to the next.
	Every plan.Duration `yaml:"every"`
}

func (c *clockStrobe) Check(s *plan.Scope) error {
	if c.Every != 0 && c.Every.Std() < cluster.MinPeriod {
		return fmt.Errorf(`"every" is at least %v`, cluster.MinPeriod)
	}
	return c.clockJump.Check(s)
}

func (c *clockStrobe) apply(ctx context.Context, s *step) error {
	return c.skew(ctx, s, cmp.Or(c.Every.Std(), 100*time.Millisecond))
}

// skew takes stopped nodes too, which then start with the wrong time.
func (c *clockJump) skew(ctx context.Context, s *step, period time.Duration) error {
	nodes, err := s.resolve(ctx, c.Nodes)
	if err != nil {
		return err
	}
	if c.Process != "" {
		// A node that has never started may yet run the process.
		chosen := list(nodes)
		nodes = slices.DeleteFunc(nodes, func(nd *node) bool {
			st := nd.get()
			return st.Boot > 0 && !slices.Contains(st.processes, c.Process)
		})
		if len(nodes) == 0 {
			return skip("there is no %s on %s", c.Process, chosen)
		}
	}
	aim := c.aim(s, nodes)
	text := fmt.Sprintf("set the clock of %s %s", aim, c.By.direction())
	if period > 0 {
		text += fmt.Sprintf(" and back, every %v", period)
	}
	s.begin(text, nodes...)
	s.lasting = &fault{
		cure: "set the clock of " + aim + " right",
		undo: func(ctx context.Context, heal *step) error {
			return heal.setSkew(ctx, cluster.Skew{ID: s.id(), Process: c.Process})
		},
	}
	return s.setSkew(ctx, cluster.Skew{ID: s.id(), Offset: time.Duration(c.By), Period: period, Process: c.Process})
}

func (s *step) setSkew(ctx context.Context, skew cluster.Skew) error {
	return s.probeEach(func(nd *node) (string, error) {
		read, err := nd.SetSkew(ctx, skew)
		return fmt.Sprintf("a process on %s reads its clock about %s", nd.slot, offset(read.Round(time.Millisecond)).direction()), err
	})
}

// probeEach acts on all the step's nodes at once, and records what each showed.
func (s *step) probeEach(act func(*node) (shown string, err error)) error {
	shown := make([]string, len(s.nodes))
	err := each(s.nodes, func(nd *node) (err error) {
		shown[slices.Index(s.nodes, nd)], err = act(nd)
		return err
	})
	return s.probed(strings.Join(shown, "; "), err)
}
