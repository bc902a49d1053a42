package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var waitKind = plan.Kind{
	Verb: plan.Wait,
	Doc:  "wait for a time, a step, a log line or a condition on the views",
	New:  func() plan.Args { return &plan.Trigger{} },
}

// await blocks until the trigger comes true, and misses if it does not.
func (s *step) await(ctx context.Context, t *plan.Trigger, since time.Duration) error {
	if t == nil {
		return nil
	}
	n := s.n
	if err := cmp.Or(n.awaitStep(ctx, t.During, t, false), n.awaitStep(ctx, t.After, t, true)); err != nil {
		return err
	}
	var (
		subject *node
		err     error
		writers = n.nodes
	)
	if t.Member != "" {
		if subject, err = s.resolveOne(ctx, t.Member); err != nil {
			return err
		}
	}
	if len(t.On) > 0 {
		if writers, err = s.resolve(ctx, t.On); err != nil {
			return err
		}
	}
	var unmet string
	within := cmp.Or(t.Within.Std(), n.rules.Deadline)
	ok, err := pause.Until(ctx, within, func() bool {
		switch unmet = ""; {
		case t.Log != "" && !slices.ContainsFunc(writers, func(nd *node) bool { return n.cfg.Board.matched(nd.slot, t.Log, since) }):
			unmet = fmt.Sprintf("no log line matched %q", t.Log)
		case subject != nil && !n.seenAs(subject, string(t.Is)):
			unmet = fmt.Sprintf("%s was not %s", subject.slot, t.Is)
		case t.Views == plan.Led && n.leader() == nil:
			unmet = "no node led"
		case t.Views == plan.Settled:
			unmet = n.cfg.Board.Trouble()
		}
		return unmet == ""
	})
	if err == nil && !ok {
		// Each later change would wait as long, and a later fault might mend the
		// trouble before it is judged.
		if n.cfg.Scenario.MaySkip && t.Views == plan.Settled && t.Within == 0 && n.cfg.Board.Trouble() != "" && n.calm() {
			n.unsettled.Store(true)
		}
		return skip("after %v, %s", within, unmet)
	}
	return cmp.Or(err, pause.For(ctx, t.Delay.Std()))
}

// calm reports whether no lasting fault is in place.
func (n *Nemesis) calm() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.active) == 0
}

// awaitStep needs no bound by default, since every step ends by itself.
func (n *Nemesis) awaitStep(ctx context.Context, id plan.Word, t *plan.Trigger, ended bool) error {
	if id == "" {
		return nil
	}
	position := 1 + slices.IndexFunc(n.cfg.Scenario.Steps, func(s plan.Step) bool { return s.ID == id })
	want, over := progress{position, string(t.Part), ended}, progress{position: position, ended: true}
	const unbounded = 1000 * time.Hour
	_, err := pause.Until(ctx, cmp.Or(t.Within.Std(), unbounded), func() bool { return n.cfg.Board.has(want) || n.cfg.Board.has(over) })
	if err == nil && !n.cfg.Board.has(want) {
		return skip("the step %q did not get that far", id)
	}
	return err
}

// seenAs reports whether, in some layer, every other member that answers lists
// the node so. To be absent it must be gone from every layer.
func (n *Nemesis) seenAs(subject *node, want string) bool {
	switch want {
	case plan.Leader:
		return n.leader() == subject
	case plan.Serving:
		return n.cfg.Board.serves(subject.slot)
	}
	id := subject.get().Identity
	observers := without(n.where(func(st state) bool { return st.standing == member && st.up() }), subject)
	var answers int
	for _, layer := range n.rules.Layers {
		var asked, agree int
		for _, nd := range observers {
			v, ok := n.cfg.Board.view(nd.slot, layer.Name)
			if !ok {
				continue
			}
			asked++
			if slices.ContainsFunc(v.Members, func(m history.Member) bool {
				return listedAs(m, want) && n.cfg.Board.describes(layer.Name, m, id)
			}) {
				agree++
			}
		}
		answers += asked
		if want == plan.Absent && agree > 0 {
			return false
		}
		// Only a layer with a failure detector can tell that a member is alive.
		if agree > 0 && agree == asked && (want != string(history.Alive) || layer.KeepsDead || !n.detectsFailures()) {
			return true
		}
	}
	return want == plan.Absent && answers > 0
}

// listedAs reports whether a listing is in the state, or, for "absent", stands
// against it. A member can go from down to left between two polls, so left
// counts as down.
func listedAs(m history.Member, want string) bool {
	if m.Status == history.Left {
		return want == string(history.Left) || want == string(history.Down)
	}
	return want == plan.Absent || want == string(m.Status) || want == string(m.Role)
}

func (n *Nemesis) detectsFailures() bool {
	return slices.ContainsFunc(n.rules.Layers, func(l history.Layer) bool { return l.KeepsDead })
}

// describe completes the sentence "wait ...".
func describe(t *plan.Trigger) string {
	var parts []string
	add := func(given bool, format string, args ...any) {
		if given {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(t.During != "", "until %s begins", strings.TrimSpace(string(t.During+" "+t.Part)))
	add(t.After != "", "until %s ends", strings.TrimSpace(string(t.After+" "+t.Part)))
	add(t.Log != "", "for a log line matching %q", t.Log)
	add(t.Member != "", "until %s is %s", t.Member, t.Is)
	add(t.Views != "", "until the cluster is %s", t.Views)
	add(t.Delay > 0 || len(parts) == 0, "%v", t.Delay)
	return strings.Join(parts, ", then ")
}
