// Package steps runs the steps of a plan: it waits for triggers, resolves
// targets, records each step with its outcome, and keeps the list of faults to undo.
//
// A verb is a [plan.Kind] whose arguments implement [Action]. Its Apply resolves
// the targets, calls [Step.Begin], acts, and returns through [Step.Probed]. If the
// effect remains, it first calls [Step.Lasts] with the function that undoes it.
package steps

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Action is implemented by the struct that holds a verb's arguments. Apply carries the step out.
type Action interface {
	plan.Args
	Apply(ctx context.Context, s *Step) error
}

// Step is a step under way.
type Step struct {
	Runner  *Runner
	Cluster *nodes.Cluster
	// Record is logged when the step begins, and again when it ends.
	Record history.Step
	// Nodes are those that the step began on.
	Nodes nodes.List

	// Source is the step as the plan has it, Spares are the spare slots that validation
	// reserved for it, and Rand is seeded by the run's seed and the step's position. All three
	// are unset in a part, and in a step that no plan asked for.
	Source plan.Step
	Spares nodes.List
	Rand   *rand.Rand

	begun bool
	fault *Fault
}

// NewStep returns a step of the harness's own, which no plan asked for.
func (r *Runner) NewStep(verb string, effect history.Effect) *Step {
	return &Step{Runner: r, Cluster: r.Cluster, Record: history.Step{ID: int(r.ids.Add(1)), Verb: verb, Text: verb, Effect: effect}}
}

// Part is a kind of small step within a step. A verb lists those that it takes
// in [plan.Kind.Parts], so that triggers can wait for them.
type Part struct {
	Name   string
	Effect history.Effect
}

// PartNames returns the names of the parts, for [plan.Kind.Parts].
func PartNames(parts ...Part) []string {
	var names []string
	for _, p := range parts {
		names = append(names, p.Name)
	}
	return names
}

// Part returns a new step that is logged as a part of s.
func (s *Step) Part(part Part) *Step {
	p := s.Runner.NewStep(part.Name, part.Effect)
	p.Record.Parent, p.Record.Plan = s.ID(), s.Record.Plan
	return p
}

// ID is unique within the run.
func (s *Step) ID() int { return s.Record.ID }

// Begin logs that the step has chosen its nodes and is about to act on them.
func (s *Step) Begin(text string, chosen ...*nodes.Node) {
	s.begun, s.Nodes = true, chosen
	s.Record.Text, s.Record.Nodes = text, s.Nodes.Slots()
	s.Bind(chosen)
	s.log(history.Begin)
}

// Probed records how the step's effect was confirmed, unless err is set, and returns err.
func (s *Step) Probed(how string, err error) error {
	if err == nil {
		s.Record.Probe = how
	}
	return err
}

// ProbeEach calls act on all the step's nodes at once, and records the texts that it returns
// as the step's probe.
func (s *Step) ProbeEach(act func(*nodes.Node) (shown string, err error)) error {
	shown := make([]string, len(s.Nodes))
	err := Each(s.Nodes, func(nd *nodes.Node) (err error) {
		shown[slices.Index(s.Nodes, nd)], err = act(nd)
		return err
	})
	return s.Probed(JoinProbes(shown), err)
}

// JoinProbes joins the probe texts of several nodes, and leaves out the empty ones.
func JoinProbes(shown []string) string {
	return strings.Join(slices.DeleteFunc(shown, func(s string) bool { return s == "" }), "; ")
}

// Run calls f, logs how the step ended, and returns f's error.
func (s *Step) Run(f func(*Step) error) error {
	err := f(s)
	miss, missed := errors.AsType[*Miss](err)
	var outcome history.Outcome
	switch {
	case err == nil:
		outcome = history.OK
	case missed:
		outcome = miss.Outcome
	case s.begun:
		outcome = history.Unknown
	default:
		outcome = history.Skipped
	}
	if err != nil {
		s.Record.Error = err.Error()
	}
	s.log(outcome)
	if s.fault != nil {
		s.Runner.track(s.fault)
	}
	return err
}

func (s *Step) log(outcome history.Outcome) {
	record := s.Record
	record.Outcome = outcome
	s.Cluster.Log.Append(history.Event{Step: &record})
}
