package nemesis

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// Kinds lists the verbs of a plan: the built-in ones, and then any of your own.
func Kinds(own ...Fault) []plan.Kind {
	kinds := verbs.All()
	for _, f := range own {
		kinds = append(kinds, f.kind())
	}
	return kinds
}

// kindOf returns the kind of a step's verb, or the zero Kind if the verb is unknown.
func kindOf(step plan.Step) plan.Kind {
	if own, ok := step.Args.(interface{ kind() plan.Kind }); ok {
		return own.kind()
	}
	for _, kind := range verbs.All() {
		if kind.Verb == step.Verb {
			return kind
		}
	}
	return plan.Kind{}
}

// Subject describes a system to the validator and the generator, on a runtime that can do everything.
//
// Deprecated: It is exported for sunder's own packages.
func Subject(system systems.System, adapter systems.Adapter) plan.Subject {
	can := ability.Of(system, adapter)
	processes := system.Processes
	if processes == nil {
		for _, p := range system.Programs {
			processes = append(processes, p.Name)
		}
	}
	subject := plan.Subject{
		System:     system.Name,
		Kinds:      system.Kinds,
		Ports:      system.Ports,
		Processes:  processes,
		Version:    servers.Normalize,
		ShortFault: system.Pace.ShortFault,
		LongFault:  system.Pace.LongFault,
		Lacks: func(a plan.Ability) error {
			if can[a] || isFeature(a) {
				return nil
			}
			return fmt.Errorf("%s cannot %s", system.Name, a)
		},
	}
	if adjustable, ok := adapter.(systems.Adjustable); ok {
		subject.CheckSetting = func(key, value string) error {
			return adjustable.CheckSetting(systems.KeyValue{Key: key, Value: value})
		}
	}
	for _, layer := range adapter.Rules().Layers {
		subject.Layers = append(subject.Layers, layer.Name)
	}
	if groups := system.Groups(); len(groups) > 0 {
		subject.Voting = groups[0].Kinds
	}
	return subject
}

// OnRuntime narrows a subject to a runtime, which is asked only about the
// features that a plan needs or may draw.
//
// Deprecated: It is exported for sunder's own packages.
func OnRuntime(subject plan.Subject, lacks func(cluster.Feature) error) plan.Subject {
	system := subject.Lacks
	subject.Lacks = func(a plan.Ability) error {
		if isFeature(a) {
			return lacks(cluster.Feature(a))
		}
		return system(a)
	}
	return subject
}

func isFeature(a plan.Ability) bool { return slices.Contains(cluster.Features(), cluster.Feature(a)) }
