package mutate

import (
	"reflect"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/symbols"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	// sweepLength is how many crash points share one cluster.
	sweepLength = 12
	// anyPoint leaves a step to draw its point when it runs.
	anyPoint = "any"
	// Before a crash, the short hold lets an answer leave, and the long one outlasts a timer that flushes.
	answeringHold = plan.Duration(10 * time.Millisecond)
	flushingHold  = plan.Duration(250 * time.Millisecond)
)

// stopAt makes a step that stops a server at a function.
func (m *Mutator) stopAt(kind plan.Kind, function string, target plan.Target, nth int, within time.Duration) plan.Step {
	step := plan.Step{Verb: kind.Verb, Args: kind.New()}
	hold := pick(m, answeringHold, flushingHold)
	if kind.Lasts {
		step.For = leastGap
	} else {
		hold = m.between(m.Pace.ShortFault/4, 2*m.Pace.ShortFault)
	}
	for key, value := range map[string]any{"nodes": plan.Targets{target}, "at": function, "nth": nth, "hold": hold, "within": plan.Duration(within)} {
		field(step.Args, key).Set(reflect.ValueOf(value))
	}
	return step
}

// Sweep returns a plan's load with a row of crashes, each at a function that the load reaches.
// It returns false as Mutate does.
func (m *Mutator) Sweep(parent Plan) (Plan, bool) {
	kinds := slices.DeleteFunc(m.pointKinds(), func(k plan.Kind) bool { return !k.Lasts })
	points := m.leastTried(parent.Points, func(at novelty.Point) bool { return at.Step == 0 })
	if len(kinds) == 0 || len(points) == 0 {
		return Plan{}, false
	}
	kind, sc := pick(m, kinds...), *m.offspring(parent).Scenario
	// More nodes would only make each restart slower.
	smallest := slices.MinFunc(m.Sizes, bySize)
	sc.Nodes, sc.Steps, sc.TimeLimit = pick(m, smallest, m.Sizes[0]), nil, leastGap
	for _, at := range points[:min(len(points), sweepLength)] {
		target := m.role(&sc, plan.Target(at.Role))
		// The first call after a pause is mostly the one that begins a piece of work, with nothing half done.
		step := m.stopAt(kind, at.Function, target, pick(m, 2, 3, 5), m.Pace.ShortFault/2)
		step.When = &plan.Trigger{Views: plan.Settled}
		// A lone server can lose a write that it has acknowledged. Peers would keep that write,
		// and what can go wrong among them is that a timer flushes half of one.
		if m.Rand.IntN(4) > 0 {
			hold := flushingHold
			if Count(sc.Nodes) == 1 {
				hold = answeringHold
			}
			field(step.Args, "hold").Set(reflect.ValueOf(hold))
		}
		sc.Steps = append(sc.Steps, step)
	}
	sc.Steps[0].When.Delay = leastGap
	return m.finish(Plan{Scenario: &sc, Faults: []plan.Word{plan.Word(kind.Verb)}})
}

// leastTried returns the points that pass a test, with those first at which servers have been stopped least.
func (m *Mutator) leastTried(points []novelty.Point, keep func(novelty.Point) bool) []novelty.Point {
	points = slices.DeleteFunc(slices.Clone(points), func(p novelty.Point) bool { return !keep(p) })
	m.Rand.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	slices.SortStableFunc(points, func(a, b novelty.Point) int { return m.Stops(a.Function) - m.Stops(b.Function) })
	return points
}

// stopWithin stops a server at a function that only one step of the plan reached, while that step runs.
func (m *Mutator) stopWithin(p *Plan) bool {
	steps, kinds := p.Scenario.Steps, m.pointKinds()
	points := m.leastTried(p.Points, func(at novelty.Point) bool {
		return at.Step > 0 && at.Step <= len(steps) && !steps[at.Step-1].Background
	})
	if len(kinds) == 0 || len(points) == 0 {
		return false
	}
	at, kind := points[0], pick(m, kinds...)
	// A crash, which lasts until it is healed, shows more than a stall. So a stall is drawn again.
	if !kind.Lasts {
		kind = pick(m, kinds...)
	}
	i, step := at.Step-1, &steps[at.Step-1]
	id, name := label(steps, i)
	target := m.role(p.Scenario, plan.Target(at.Role))
	if at.Role == novelty.Newcomer {
		target = plan.Target(at.Node)
	}
	p.Faults = append(p.Faults, plan.Word(kind.Verb))

	if at.Heal {
		if at.Role == novelty.Target {
			target = name
		}
		stop := m.stopAt(kind, at.Function, target, 1, step.For.Std()/2+2*m.Pace.ShortFault)
		if step.For == 0 {
			return m.stopAtHeal(p, id, stop)
		}
		stop.When, step.Background = &plan.Trigger{During: id, Delay: step.For / 2}, true
		p.Scenario.Steps = slices.Insert(steps, i+1, stop, waitFor(id))
		return true
	}

	// The breakpoint is set first, so it takes over the step's trigger, and its aim if they share a node.
	var bound plan.Word
	if at.Role == novelty.Target {
		own, _ := aim(*step)
		if own == nil || *own == "" {
			return false
		}
		bound = unused("node", steps)
		target, *own = *own, bound
	}
	stop := m.stopAt(kind, at.Function, target, 1, step.For.Std()+m.Pace.LongFault*3/2)
	stop.As = bound
	m.armBefore(p, i, stop)
	return true
}

// stopAtHeal sets a breakpoint before the later step that heals the fault with an ID.
func (m *Mutator) stopAtHeal(p *Plan, id plan.Word, stop plan.Step) bool {
	heal := slices.IndexFunc(p.Scenario.Steps, func(s plan.Step) (refers bool) {
		eachWord(reflect.ValueOf(s.Args), func(word reflect.Value) { refers = refers || word.String() == string(id) })
		return refers && s.Verb != plan.Wait
	})
	if heal >= 0 {
		m.armBefore(p, heal, stop)
	}
	return heal >= 0
}

// armBefore runs the step at a position once the breakpoint of stop has been set.
func (m *Mutator) armBefore(p *Plan, position int, stop plan.Step) {
	steps := p.Scenario.Steps
	stop.ID, stop.Background, stop.When = unused("e", steps), true, steps[position].When
	armed := plan.Step{Verb: plan.Wait, Args: &plan.Trigger{After: stop.ID, Part: plan.Word(m.Kind(stop.Verb).Parts[0])}}
	steps[position].When = nil
	p.Scenario.Steps = slices.Concat(steps[:position], []plan.Step{stop, armed, steps[position], waitFor(stop.ID)}, steps[position+1:])
}

// Function returns the one at which a step stops a server, or "".
func (s *Space) Function(step plan.Step) string {
	if s.Kind(step.Verb).Effect != history.PointArmed || field(step.Args, "at").String() == anyPoint {
		return ""
	}
	return field(step.Args, "at").String()
}

// Relocate returns a plan that names only functions of the sorted list, since it may have been made
// for another version. A function that has moved to another package is followed there. A step whose
// function is gone draws one when it runs.
func (s *Space) Relocate(p Plan, functions []string) Plan {
	has := func(name string) bool {
		_, found := slices.BinarySearch(functions, name)
		return found
	}
	p = s.clone(p)
	p.Points = slices.DeleteFunc(slices.Clone(p.Points), func(at novelty.Point) bool { return !has(at.Function) })
	for _, step := range p.Scenario.Steps {
		name := s.Function(step)
		if name == "" || has(name) {
			continue
		}
		_, want := symbols.Split(name)
		moved := slices.DeleteFunc(slices.Clone(functions), func(other string) bool {
			_, rest := symbols.Split(other)
			return rest != want
		})
		if len(moved) != 1 {
			moved = []string{anyPoint}
		}
		field(step.Args, "at").SetString(moved[0])
	}
	return p
}
