package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Verb is a verb of your own, with what a built-in one has: arguments, a
// generator, a probe, an effect and permitted exits.
//
// A is a struct whose exported fields have yaml tags. A step takes those keys,
// and "nodes" for its targets.
type Verb[A any] struct {
	_ struct{}
	// Name is in lower case, and is none of the built-in verbs.
	Name string
	Doc  string
	// Effect tells the checkers what the fault does to its nodes. The default
	// is [history.NodeDisturbed].
	Effect history.Effect
	// PermitsExit, if set, lets the servers exit while the fault lasts, and the heal starts
	// those that did. Its text is the reason that the report gives, such as "its licence had
	// expired". A crash with a runtime error, such as a nil dereference, is still a finding.
	PermitsExit string

	// Check refuses bad arguments before the run starts. It may be nil.
	Check func(A) error
	// Draw gives the arguments of a step in a random plan. If it is nil, they are zero.
	Draw func(*rand.Rand) A
	// Apply breaks one node, confirms the effect, and returns in a few words what it
	// saw. An error ends the run as an error, unless it wraps ErrNotApplied.
	Apply func(context.Context, Victim, A) (probe string, err error)
	// Undo reverses Apply, when the step's time is up or at the final heal. It is
	// nil for a fault that leaves nothing to reverse.
	Undo func(context.Context, Victim, A) (probe string, err error)
}

// Fault returns the verb in the form that a run's options take.
func (v Verb[A]) Fault() Fault { return Fault{Verb: v.Name, Doc: v.Doc, full: new(v.kind())} }

func (v Verb[A]) lasts() bool { return v.Undo != nil || v.PermitsExit != "" }

func (v Verb[A]) kind() plan.Kind {
	return plan.Kind{
		Verb: v.Name, Doc: v.Doc, Effect: cmp.Or(v.Effect, history.NodeDisturbed), Lasts: v.lasts(), Harms: !v.lasts(),
		New: func() plan.Args { return &verbArgs[A]{verb: v} },
		Generate: func(d *plan.Draft) []plan.Step {
			args := &verbArgs[A]{OnNodes: steps.On(steps.DrawTarget(d)), verb: v}
			if v.Draw != nil {
				args.Own = v.Draw(d.Rand)
			}
			drawn := plan.Step{Args: args}
			if v.lasts() {
				drawn.For = d.Length()
			}
			return []plan.Step{drawn}
		},
	}
}

// verbArgs makes a Verb a [steps.Action], which is what a built-in verb is.
type verbArgs[A any] struct {
	steps.OnNodes
	Own  A `yaml:",inline"`
	verb Verb[A]
}

func (a *verbArgs[A]) kind() plan.Kind { return a.verb.kind() }

func (a *verbArgs[A]) Check(s *plan.Scope) error {
	if a.verb.Apply == nil {
		return fmt.Errorf("the fault %q has no Apply", a.verb.Name)
	}
	if e := a.verb.Effect; e != "" && !slices.Contains(integrity.FaultEffects, e) {
		return fmt.Errorf("the effect of the fault %q is %q, and must be one of %q", a.verb.Name, e, integrity.FaultEffects)
	}
	if err := a.OnNodes.Check(s); err != nil || a.verb.Check == nil {
		return err
	}
	return a.verb.Check(a.Own)
}

func (a *verbArgs[A]) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := (&steps.OnProcesses{OnNodes: a.OnNodes}).ResolveWhere(ctx, s, nodes.State.Runs)
	if err != nil {
		return err
	}
	s.Begin(a.verb.Name+" "+chosen.String(), chosen...)
	var (
		hit    nodes.List
		probes []string
	)
	for _, nd := range chosen {
		var probe string
		probe, err = a.applyTo(ctx, s, nd)
		if err == nil {
			hit, probes = append(hit, nd), append(probes, probe)
		} else if !errors.Is(err, ErrNotApplied) {
			break
		}
	}
	if a.verb.lasts() && len(hit) > 0 {
		s.Lasts(steps.Fault{
			HealText: "undo " + a.verb.Name + " on " + hit.String(),
			Undo:     func(ctx context.Context, heal *steps.Step) error { return a.undo(ctx, heal, hit) },
		})
	}
	switch {
	case !errors.Is(err, ErrNotApplied):
	case len(hit) == 0:
		return steps.Skip("%v", err)
	default:
		err = nil
	}
	return s.Probed(steps.JoinProbes(probes), err)
}

func (a *verbArgs[A]) applyTo(ctx context.Context, s *steps.Step, nd *nodes.Node) (probe string, err error) {
	if a.verb.PermitsExit != "" {
		nd.HoldPermit(s.ID(), a.verb.PermitsExit)
	}
	probe, err = a.call(ctx, s.Cluster, nd, a.verb.Apply)
	if err != nil {
		nd.DropPermit(s.ID())
	}
	return probe, err
}

func (a *verbArgs[A]) undo(ctx context.Context, heal *steps.Step, hit nodes.List) error {
	return heal.ProbeEach(func(nd *nodes.Node) (probe string, err error) {
		if !slices.Contains(hit, nd) {
			return "", nil
		}
		if a.verb.Undo != nil {
			probe, err = a.call(ctx, heal.Cluster, nd, a.verb.Undo)
		}
		if err == nil && a.verb.PermitsExit != "" {
			err = members.EndPermit(ctx, heal, nd)
		}
		return probe, err
	})
}

// call runs Apply or Undo on a node, for no longer than the system's deadline.
func (a *verbArgs[A]) call(ctx context.Context, c *nodes.Cluster, nd *nodes.Node, act func(context.Context, Victim, A) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Rules.Deadline)
	defer cancel()
	st := nd.State()
	return act(ctx, Victim{Identity: st.Identity, Node: agent.Node(nd.Agent), DataDir: nd.DataDir(), Conn: st.Conn}, a.Own)
}
