package nemesis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// action is the arguments of a verb, which know how to carry it out: choose
// the targets, call begin, act, and probe the effect.
type action interface {
	plan.Args
	apply(ctx context.Context, s *step) error
}

// step is a step under way.
type step struct {
	n   *Nemesis
	rec history.Step
	// source is the plan's step, and spares are the slots that it claimed.
	source plan.Step
	spares []*node
	rng    *rand.Rand
	begun  bool
	nodes  []*node
	// lasting is set by a fault whose effect remains.
	lasting *fault
}

// miss is a step's outcome when the system refused or nothing matched.
type miss struct {
	outcome history.Outcome
	reason  string
}

func (m *miss) Error() string { return m.reason }

func skip(format string, args ...any) error {
	return &miss{history.Skipped, fmt.Sprintf(format, args...)}
}

// failure returns err if it is a failure of the harness, and nil for a miss.
func failure(err error) error {
	if errors.As(err, new(*miss)) {
		return nil
	}
	return err
}

// own returns a step of the harness's own.
func (n *Nemesis) own(verb string) *step {
	return &step{n: n, rec: history.Step{ID: int(n.stepIDs.Add(1)), Verb: verb, Text: verb}}
}

// part returns a small step of this one.
func (s *step) part(verb string) *step {
	p := s.n.own(verb)
	p.rec.Parent, p.rec.Plan = s.rec.ID, s.rec.Plan
	return p
}

func (s *step) id() int { return s.rec.ID }

// begin logs that the step has chosen its nodes and is about to act on them.
func (s *step) begin(text string, nodes ...*node) {
	s.begun, s.nodes = true, nodes
	s.rec.Text, s.rec.Nodes = text, slotsOf(nodes)
	s.n.bind(s.source.As, nodes)
	s.log(history.Begin)
}

func (s *step) log(outcome history.Outcome) {
	rec := s.rec
	rec.Outcome = outcome
	s.n.cfg.Log.Append(history.Event{Step: &rec})
}

// run calls f, logs how the step ended, and returns what f did.
func (s *step) run(f func(*step) error) error {
	err := f(s)
	outcome := history.OK
	if m := new(miss); errors.As(err, &m) {
		outcome = m.outcome
	} else if err != nil {
		if outcome = history.Unknown; !s.begun {
			outcome = history.Skipped
		}
	}
	if err != nil {
		s.rec.Error = err.Error()
	}
	s.log(outcome)
	return err
}

// list joins names as a sentence does: "n1, n2 and n3".
func list(nodes []*node) string { return text.List(slotsOf(nodes)) }
