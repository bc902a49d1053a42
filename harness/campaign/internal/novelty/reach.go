package novelty

import (
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
)

// Reach is what one try reached.
type Reach struct {
	// Calls lists functions by their context.
	Calls map[string][]string
	// Features are all but the functions.
	Features []Feature
	// Points are the places at which a later try could stop a server.
	Points []Point
}

// Role is the part that a node has in a step.
type Role string

// The roles. A Target is a node that the step acts on, and a Newcomer one that first starts in it.
const (
	Leader   Role = "leader"
	Follower Role = "follower"
	Target   Role = "target"
	Newcomer Role = "newcomer"
)

// Point is a function, and what makes a server call it.
type Point struct {
	Function string `json:"function"`
	// Step is the position, from 1, of the only step that reached the function. It is 0 for a
	// function that the load reaches.
	Step int `json:"step,omitempty"`
	// Heal means that the function came with the step's heal.
	Heal bool `json:"heal,omitempty"`
	Role Role `json:"role"`
	// Node is the slot of a Newcomer.
	Node string `json:"node,omitempty"`
}

// Of reads a finished try.
func Of(h *history.History, t *try.Try) Reach {
	r := Reach{Calls: map[string][]string{}}
	for _, line := range t.Lines {
		r.Features = append(r.Features, Line.Of(line))
	}
	var (
		now    = newMembership()
		spans  = map[int][]try.Span{}
		begun  = map[int]*history.Step{}
		points = sources{}
	)
	for _, span := range t.Spans {
		spans[span.Event] = append(spans[span.Event], span)
	}
	for _, e := range h.Events {
		if e.Op != nil {
			continue
		}
		now.observe(e)
		// Views come twice a second from each node, which is often enough to sample the state.
		if e.View != nil {
			r.Features = append(r.Features, State.Of(now.state()))
		}
		if s := e.Step; s != nil && s.Outcome == history.Begin {
			begun[s.ID] = s
		} else if s != nil && s.Point != "" {
			r.Features = append(r.Features, Crash.Of(s.Point))
		}
		for _, span := range spans[e.Index] {
			context, from := now.context(e, begun, span)
			r.Calls[context] = append(r.Calls[context], span.Functions...)
			points.add(e.Phase, from, span)
		}
	}
	r.Features, r.Points = distinct(r.Features), points.list()
	return r
}

// context names what a node was going through in a span, and returns that as a point with no function.
func (m *membership) context(e history.Event, begun map[int]*history.Step, span try.Span) (string, Point) {
	from, doing := Point{Role: Follower}, string(e.Phase)
	if m.leads(span.Node) {
		from.Role = Leader
	}
	role := string(from.Role)
	if step := e.Step; step != nil {
		doing = step.Verb
		if fault := begun[step.Undoes]; fault != nil {
			step, doing, from.Heal = fault, "heal of "+fault.Verb, true
		}
		from.Step = step.Plan
		switch {
		case m.nodes[span.Node] == nil:
			from.Role, from.Node, role = Newcomer, span.Node, string(Newcomer)
		case slices.Contains(step.Nodes, span.Node):
			from.Role, role = Target, role+" as its target"
		}
	}
	return doing + ": " + role, from
}

// sources holds, for each function, the spans that reached it.
type sources map[string]*source

type source struct {
	points []Point
	// steps holds their positions.
	steps map[int]bool
	// loaded means that the function ran under load before the first step.
	loaded bool
}

func (all sources) add(phase history.Phase, from Point, span try.Span) {
	if from.Step == 0 && phase != history.PhaseFaults {
		return
	}
	// A breakpoint ends with its server, so only one that is set on a stopped node sees a restart.
	if span.Restarted && !from.Heal {
		return
	}
	for _, name := range span.Functions {
		if all[name] == nil {
			all[name] = &source{steps: map[int]bool{}}
		}
		s := all[name]
		from.Function = name
		s.points, s.steps[from.Step], s.loaded = append(s.points, from), true, s.loaded || from.Step == 0
	}
}

// list gives one point for each function. A follower's is preferred, since its crash costs no election.
func (all sources) list() (points []Point) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s := all[name]
		p := s.points[max(0, slices.IndexFunc(s.points, func(p Point) bool { return p.Role == Follower }))]
		switch {
		case s.loaded && p.Role == Follower:
			points = append(points, Point{Function: name, Role: Follower})
		case s.loaded:
			points = append(points, Point{Function: name, Role: Leader})
		case len(s.steps) == 1:
			points = append(points, p)
		}
	}
	return points
}
