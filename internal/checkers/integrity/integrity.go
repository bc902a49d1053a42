// Package integrity tells whether a run's history is as sunder wrote it.
//
// A checker looks for what went wrong, and finds nothing in a history that has
// lost its rules or its events. So damage is looked for first.
package integrity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// The workloads of a scenario's own requests, which no header lists.
const (
	Scripted = "script"
	Bulk     = "bulk"
)

// phases are in their order. A finished run has all up to PhaseFinal.
var phases = []history.Phase{
	history.PhaseBoot, history.PhaseFaults, history.PhaseHeal, history.PhaseSettle,
	history.PhaseFinal, history.PhaseJoined, history.PhaseReread,
}

// Check returns the first damage that makes a history unfit to be judged at all.
func Check(h *history.History) error {
	if err := checkHeader(h); err != nil {
		return err
	}
	r := &reader{Header: h.Header, boots: map[string]int{}, steps: map[int]history.Outcome{}, calls: map[int64]*history.Op{}}
	for i, e := range h.Events {
		if err := r.event(e); err != nil {
			return fmt.Errorf("event %d %w", i, err)
		}
	}
	return nil
}

// Complete returns an error if a history that ran to its end lacks events. What
// is left may still show a violation, but cannot pass.
func Complete(h *history.History) error {
	end := h.End()
	switch {
	case end == nil:
		return nil
	case end.Events > len(h.Events)-1:
		return fmt.Errorf("it has %d of the %d events that its end record counts", len(h.Events)-1, end.Events)
	case end.Interrupted || end.Error != "":
		return nil
	case (end.Events == 0) != (h.Header.Edition == 0):
		return errors.New("its header and its end record are not of one edition")
	case !slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Phase == history.PhaseFinal }):
		return errors.New("it ends before its final phase")
	}
	return nil
}

func checkHeader(h *history.History) error {
	header := h.Header
	switch {
	case header.System == "" || len(header.Nodes) == 0:
		return errors.New("its header names no system or no nodes")
	case header.Edition > history.Edition:
		return fmt.Errorf("its edition is %d, and this sunder judges up to %d", header.Edition, history.Edition)
	case header.Rules.Deadline <= 0 || header.Rules.Window <= 0:
		return errors.New("its header has no rules: a deadline and a window")
	}
	for _, workload := range header.Workloads {
		if _, listed := header.Operations[workload]; !listed && header.Edition > 0 {
			return fmt.Errorf("its header does not list the operations of %q", workload)
		}
	}
	return nil
}

// reader holds what the events so far have established.
type reader struct {
	history.Header
	now time.Duration
	// phases counts those that have begun.
	phases int
	boots  map[string]int
	// steps holds the latest outcome of each.
	steps map[int]history.Outcome
	calls map[int64]*history.Op
	// rewound is set from the beginning of a recovery to its end.
	rewound bool
}

func (r *reader) event(e history.Event) error {
	if e.Time < r.now {
		return errors.New("is earlier than the one before it")
	}
	r.now = e.Time
	switch {
	case e.Op != nil:
		return r.op(e.Op)
	case e.Step != nil:
		return r.step(e.Step)
	case e.Identity != nil:
		return r.identity(e.Identity)
	case e.Exit != nil:
		x := e.Exit
		return cmp.Or(r.running(x.Node), need(x.Process != "" && x.Boot > 0, "a process or a boot"))
	case e.View != nil:
		return r.view(e.View)
	case e.Serve != nil:
		return cmp.Or(r.running(e.Serve.Node), r.began(e.Serve.Began), need(r.Edition == 0 || e.Serve.OK == (e.Serve.Error == ""), "one outcome"))
	case e.Match != nil:
		return r.running(e.Match.Node)
	case e.Replica != nil:
		return cmp.Or(r.running(e.Replica.Node), need(e.Replica.Digest != "" || e.Replica.Error != "", "a digest"))
	case e.Phase != "":
		r.phases++
		if r.phases > len(phases) || phases[r.phases-1] != e.Phase {
			return fmt.Errorf("begins the phase %q out of turn", e.Phase)
		}
	}
	return nil
}

func (r *reader) op(op *history.Op) error {
	if op.Workload != Scripted && op.Workload != Bulk && !slices.Contains(r.Workloads, op.Workload) {
		return fmt.Errorf("is of the workload %q, which the header does not list", op.Workload)
	}
	call, open := r.calls[op.ID]
	switch begins := op.Outcome == history.Begin; {
	case begins && open:
		return fmt.Errorf("begins operation %d a second time", op.ID)
	case begins:
		r.calls[op.ID] = op
	case !open || call.Workload != op.Workload || call.Process != op.Process || call.Node != op.Node:
		return fmt.Errorf("ends operation %d, which its client has not begun", op.ID)
	default:
		delete(r.calls, op.ID)
	}
	return cmp.Or(r.slot(op.Node), need(op.ID > 0 && op.F != "", "an id or a function"))
}

func (r *reader) identity(id *history.Identity) error {
	last := r.boots[id.Node]
	r.boots[id.Node] = id.Boot
	inTurn := id.Boot > 0 && (id.Boot == last || id.Boot == last+1)
	return cmp.Or(r.slot(id.Node), need(id.Name != "" && id.Addr != "" && inTurn, "a name, an address or the next boot"))
}

func (r *reader) step(s *history.Step) error {
	before, seen := r.steps[s.ID]
	if seen && before != history.Begin {
		return fmt.Errorf("repeats step %d", s.ID)
	}
	r.steps[s.ID] = s.Outcome
	nodes := slices.Clone(s.Nodes)
	for _, l := range s.Links {
		nodes = append(nodes, l.From, l.To)
	}
	for _, node := range nodes {
		if err := r.slot(node); err != nil && node != history.Clients {
			return err
		}
	}
	if c := s.Change; c != nil {
		known := slices.Contains([]history.Action{history.Add, history.Remove, history.Update, history.Doubt}, c.Action)
		if err := cmp.Or(r.slot(c.Node), need(known, "a known action")); err != nil {
			return err
		}
	}
	if err := r.recovery(s); err != nil {
		return err
	}
	if !slices.Contains(FaultEffects, s.Effect) && !slices.Contains(otherEffects, s.Effect) {
		return need(false, "a known effect")
	}
	return cmp.Or(r.begun(s.Undoes), need(s.ID > 0 && s.Verb != "", "an id or a verb"), need(!s.Fault || s.Plan > 0 || s.Parent > 0, "its place in the plan"))
}

// recovery checks that each recovery begins before it ends, and that its times are in order.
func (r *reader) recovery(s *history.Step) error {
	if w := s.Rewind; w != nil {
		r.rewound = true
		return need(max(w.Kept, w.Undone) <= r.now && (w.Undone == 0 || w.Undone >= w.Kept), "the times of its recovery")
	}
	if s.Resumed == nil {
		return nil
	}
	if !r.rewound {
		return errors.New("ends a recovery that has not begun")
	}
	r.rewound = false
	for _, m := range s.Resumed.Marks {
		if m.Key == "" || m.Sent == 0 || m.Acked < m.Sent || m.Acked > r.now {
			return need(false, "the key or the times of a mark")
		}
	}
	return r.began(s.Resumed.At)
}

// begun checks a reference to a step, where 0 is none.
func (r *reader) begun(step int) error {
	if _, seen := r.steps[step]; step != 0 && !seen {
		return fmt.Errorf("refers to step %d, which has not begun", step)
	}
	return nil
}

func (r *reader) view(v *history.View) error {
	if !slices.ContainsFunc(r.Rules.Layers, func(l history.Layer) bool { return l.Name == v.Layer }) {
		return fmt.Errorf("is a view of %q, which is no layer in the header's rules", v.Layer)
	}
	for _, m := range v.Members {
		statuses := []history.Status{"", history.Alive, history.Joining, history.Leaving, history.Down, history.Left}
		if !slices.Contains(statuses, m.Status) || !slices.Contains([]history.Role{"", history.Voter, history.Learner}, m.Role) {
			return fmt.Errorf("lists a member as %.40q and %.40q, which is no status and role", m.Status, m.Role)
		}
	}
	return cmp.Or(r.running(v.Observer), r.began(v.Began))
}

func (r *reader) slot(node string) error {
	if !slices.Contains(r.Nodes, node) {
		return fmt.Errorf("names the node %q, which the header does not list", node)
	}
	return nil
}

func (r *reader) running(node string) error {
	if r.boots[node] == 0 {
		return fmt.Errorf("tells of the node %q, which was never started", node)
	}
	return nil
}

func (r *reader) began(t time.Duration) error { return need(0 < t && t <= r.now, "a beginning") }

func need(has bool, what string) error {
	if !has {
		return errors.New("lacks " + what)
	}
	return nil
}
