// Package point has the verbs that stop a server at a place in its program.
//
// A step arms a breakpoint and waits. The one goroutine or thread that reaches it
// is held while the rest of the server runs on, which is what opens the gap
// between two writes: a kill alone seldom lands there. The step itself harms
// nothing, and its parts tell the checkers when a node was held.
package point

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/symbols"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	tracing  = plan.Ability(cluster.Tracing)
	group    = "points"
	anyPoint = "any"
)

var (
	armPart   = steps.Part{Name: "arm"}
	stallPart = steps.Part{Name: "stall", Effect: history.NodeStalled}
)

// place is the arguments that the verbs share. Its Process is the one whose
// program has the point, by default the system's main one.
type place struct {
	steps.OnProcesses
	// At is a function, a file:line, or anyPoint for a function that is drawn when the step runs.
	At     string        `yaml:"at"`
	Return bool          `yaml:"return"`
	Nth    int           `yaml:"nth"`
	Hold   plan.Duration `yaml:"hold"`
	// Within bounds the wait for the point. It defaults to the system's deadline.
	Within plan.Duration `yaml:"within"`
}

func (p *place) Check(s *plan.Scope) error {
	switch {
	case strings.TrimSpace(p.At) == "":
		return errors.New(`"at" must name a function or a file:line (see sunder list points), or be "any"`)
	case p.Nth < 0:
		return errors.New(`"nth" counts from 1`)
	case p.Return && (p.At == anyPoint || symbols.IsLine(p.At)):
		return errors.New(`"return" needs the name of a function`)
	}
	if p.At == anyPoint {
		s.DrawPoint()
	} else {
		s.UsePoint(plan.Point{Name: p.At, Return: p.Return})
	}
	return cmp.Or(p.OnProcesses.Check(s), s.Need(tracing))
}

// where completes "crash n1 ...".
func (p *place) where() string {
	name := symbols.Short(p.At)
	switch {
	case p.Return && p.Nth > 1:
		return fmt.Sprintf("at return %d from %s", p.Nth, name)
	case p.Return:
		return "at the return from " + name
	case p.Nth > 1 && symbols.IsLine(p.At):
		return fmt.Sprintf("at pass %d of %s", p.Nth, name)
	case p.Nth > 1:
		return fmt.Sprintf("at call %d of %s", p.Nth, name)
	}
	return "at " + name
}

// processOn returns the process that has the point. By default that is the first which the
// system lists and the node runs: one that is started before it may only be its helper.
func (p *place) processOn(c *nodes.Cluster, st nodes.State) string {
	listed := slices.Clone(c.System.Processes)
	for _, program := range c.System.Programs {
		listed = append(listed, program.Name)
	}
	if st.Boot > 0 {
		listed = slices.DeleteFunc(listed, func(name string) bool { return !slices.Contains(st.Processes, name) })
	}
	return cmp.Or(p.Process, append(listed, st.Processes...)[0])
}

// choose resolves the targets, and draws the point if the plan leaves it open.
func (p *place) choose(ctx context.Context, s *steps.Step) (nodes.List, error) {
	named, err := s.Resolve(ctx, p.Nodes)
	if err != nil {
		return nil, err
	}
	chosen := named.Where(func(st nodes.State) bool {
		return st.Boot == 0 || slices.Contains(st.Processes, p.processOn(s.Cluster, st))
	})
	if len(chosen) == 0 {
		return nil, steps.Skip("there is no %s on %s", p.Process, named)
	}
	if p.At == anyPoint {
		err = p.drawPoint(ctx, s, chosen[0])
	}
	return chosen, err
}

// stop carries out a step that has begun. If down is set, the hold ends in a kill of
// the server, and down is called for each node on which that happened.
func (p *place) stop(ctx context.Context, s *steps.Step, down func(*nodes.Node) error) (err error) {
	var (
		mu       sync.Mutex
		outcomes = map[*nodes.Node]cluster.Progress{}
	)
	armed := p.arm(ctx, s, down != nil)
	err = steps.Each(s.Nodes, func(nd *nodes.Node) error {
		var awaited error
		if armed == nil {
			awaited = p.await(ctx, s, nd)
		}
		// The point may be reached at any moment until it is disarmed, so only this answer is final.
		last, err := nd.Disarm(context.WithoutCancel(ctx), s.ID())
		mu.Lock()
		outcomes[nd] = last
		mu.Unlock()
		if err == nil && last.Killed {
			err = down(nd)
		}
		return cmp.Or(err, awaited)
	})
	if err != nil || armed != nil {
		return cmp.Or(err, armed)
	}

	var (
		hit  nodes.List
		seen []string
	)
	for _, nd := range s.Nodes {
		last := outcomes[nd]
		seen = append(seen, p.describe(nd, last, down != nil))
		if last.Killed || last.Reached && down == nil {
			hit = append(hit, nd)
		}
	}
	if len(hit) == 0 {
		return steps.Skip("%s", steps.JoinProbes(seen))
	}
	s.Nodes, s.Record.Nodes = hit, hit.Slots()
	return s.Probed(steps.JoinProbes(seen), nil)
}

func (p *place) arm(ctx context.Context, s *steps.Step, kill bool) error {
	return s.Part(armPart).Run(func(part *steps.Step) error {
		part.Begin("set a breakpoint on "+s.Nodes.String(), s.Nodes...)
		for _, nd := range s.Nodes {
			full, err := nd.Arm(ctx, cluster.Breakpoint{
				ID: s.ID(), Process: p.processOn(s.Cluster, nd.State()),
				Point: p.At, Return: p.Return, Nth: p.Nth, Hold: p.Hold.Std(), Kill: kill, NextStart: true,
			})
			if err != nil {
				return refusal(s.Cluster, nd, err)
			}
			s.Record.Point = full
		}
		return nil
	})
}

// refusal makes a miss of an agent's error, where the plan is not at fault.
func refusal(c *nodes.Cluster, nd *nodes.Node, err error) error {
	switch {
	case errors.Is(err, cluster.ErrNotRunning):
		return steps.Skip("the server on %s is not running", nd.Slot)
	case errors.Is(err, cluster.ErrUntraceable) && c.Scenario.MaySkip,
		// A name that one version of the server lacks, the other may have.
		errors.Is(err, cluster.ErrUnknownPoint) && len(c.Layout.Versions) > 0:
		return steps.Skip("%v", err)
	}
	return err
}

// await returns when the node's hold is over, or the time to reach the point is.
func (p *place) await(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(p.Within.Std(), s.Cluster.Rules.Deadline))
	defer cancel()
	progress, err := nd.AwaitStage(bounded, s.ID(), cluster.Holding)
	switch {
	case err != nil && bounded.Err() != nil:
		return context.Cause(ctx) // nil if only the wait has ended
	case err != nil || !progress.Reached:
		return err
	}
	return s.Part(stallPart).Run(func(part *steps.Step) error {
		part.Begin(fmt.Sprintf("hold one thread of %s %s", nd.Slot, p.where()), nd)
		_, err := nd.AwaitStage(ctx, s.ID(), cluster.Over)
		return err
	})
}

func (p *place) describe(nd *nodes.Node, last cluster.Progress, kill bool) string {
	name, held := symbols.Short(cmp.Or(last.Point, p.At)), last.Held.Round(time.Millisecond)
	switch {
	case last.Killed:
		return fmt.Sprintf("%s was held at %s for %v, and its processes are gone", nd.Slot, name, held)
	case last.Reached && kill:
		return fmt.Sprintf("%s reached %s, but the hold ended before the kill", nd.Slot, name)
	case last.Reached:
		return fmt.Sprintf("%s was held at %s for %v", nd.Slot, name, held)
	case last.Hits > 0:
		return fmt.Sprintf("%s reached %s only %s", nd.Slot, name, text.Plural(last.Hits, "time"))
	}
	return fmt.Sprintf("%s never reached %s", nd.Slot, name)
}
