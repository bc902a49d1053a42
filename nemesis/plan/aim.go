package plan

import (
	"reflect"
	"slices"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// A step's aim is its bare argument, where that names nodes: "leader" in
// "kill: leader". Working on it by reflection lets the generator, replay and
// shrink retarget a verb that they have never heard of.

// aimField returns the bare argument, if it is a Target or Targets.
func aimField(args Args) (reflect.Value, bool) {
	for _, f := range yamlfile.Fields(reflect.ValueOf(args).Elem()) {
		if t := f.Value.Type(); f.Short && (t == reflect.TypeFor[Targets]() || t == reflect.TypeFor[Target]()) {
			return f.Value, true
		}
	}
	return reflect.Value{}, false
}

func (s Step) aim() Targets {
	field, ok := aimField(s.Args)
	if !ok || field.IsZero() {
		return nil
	}
	if one, ok := field.Interface().(Target); ok {
		return Targets{one}
	}
	return field.Interface().(Targets)
}

func (s Step) takesSeveral() bool {
	field, ok := aimField(s.Args)
	return ok && field.Kind() == reflect.Slice
}

// aimedAt returns a copy of the step with another aim, if the step can take it.
func (s Step) aimedAt(targets ...Target) (Step, bool) {
	s.Args = copyOf(s.Args)
	switch field, ok := aimField(s.Args); {
	case !ok:
		return s, false
	case field.Kind() == reflect.Slice:
		field.Set(reflect.ValueOf(Targets(targets)))
	case len(targets) == 1:
		field.Set(reflect.ValueOf(targets[0]))
	default:
		return s, false
	}
	return s, true
}

// copyOf is shallow: replace a slice in the copy, and never write into it.
func copyOf(args Args) Args {
	original := reflect.ValueOf(args).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return copied.Interface().(Args)
}

// Pinned returns the scenario with the roles in each step's aim replaced by the
// nodes given for the step's position, from 0, and how many steps that changed.
func (s *Scenario) Pinned(nodes map[int][]string) (*Scenario, int) {
	isRole := func(t Target) bool {
		_, word := Split(t)
		_, isKind := s.Nodes[word]
		return isKind || slices.Contains(symbols, word)
	}
	out, changed := *s, 0
	out.Steps = slices.Clone(s.Steps)
	for i, step := range s.Steps {
		if len(nodes[i]) == 0 || !slices.ContainsFunc(step.aim(), isRole) {
			continue
		}
		var slots Targets
		for _, name := range nodes[i] {
			slots = append(slots, Target(name))
		}
		if pinned, ok := step.aimedAt(slots...); ok {
			out.Steps[i] = pinned
			changed++
		}
	}
	return &out, changed
}
