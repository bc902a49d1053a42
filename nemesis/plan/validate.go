package plan

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// The limits of a scenario, far above real use.
const (
	MaxNodes = 63
	MaxSteps = 10000
)

// None stands for an empty list where leaving the key out means a default.
const None = "none"

// Layout is what a valid scenario needs before it starts.
//
// Deprecated: It is exported for sunder's own packages.
type Layout struct {
	// Slots lists the founders, then the spares.
	Slots []Slot
	// Spares holds the slots that each step claimed, by its position from 0.
	Spares map[int][]string
	// Versions are those that steps restart on.
	Versions []string
	// Patterns are the log lines to look out for.
	Patterns []string
	// DataSize, if not 0, is how many bytes each node's data directory holds.
	DataSize int64
	// Tracked means that the syncs of every node are intercepted. WriteBack, if not 0,
	// is how often what was not synced becomes durable too.
	Tracked   bool
	WriteBack time.Duration
	// ChangesMembers is false only if all the founders start together, and no step
	// can add, remove or move a member, or alter its identity or its data.
	ChangesMembers bool
	// Points are those that steps name. Only the server's program can show whether they exist.
	Points []Point
	// DrawsPoints means that a step leaves its point open.
	DrawsPoints bool
}

// Point is a function or a line in a server's program.
//
// Deprecated: It is exported for sunder's own packages.
type Point struct {
	Name   string
	Return bool
	// Step is the position, from 0, of the step that names it.
	Step int
}

// Slot is a place for a node. Only a founder has a Kind from the start.
//
// Deprecated: It is exported for sunder's own packages.
type Slot struct {
	Name, Kind string
}

// Names returns the names of all slots.
func (l *Layout) Names() []string {
	names := make([]string, len(l.Slots))
	for i, slot := range l.Slots {
		names[i] = slot.Name
	}
	return names
}

// AddSpare appends a slot that no step uses, and returns its name.
func (l *Layout) AddSpare() string { return l.add("") }

func (l *Layout) add(kind string) string {
	name := fmt.Sprintf("n%d", len(l.Slots)+1)
	l.Slots = append(l.Slots, Slot{name, kind})
	return name
}

var (
	validName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	slotName  = regexp.MustCompile(`^n[0-9]+$`)
)

// Validate checks the nodes and steps of a scenario against its subject, and
// fixes the slots.
//
// Deprecated: It is exported for sunder's own packages.
func Validate(sc *Scenario, subject Subject, kinds []Kind) (*Layout, error) {
	layout, err := founders(sc.Nodes, subject.Kinds)
	if err != nil {
		return nil, sc.ErrorAt("nodes", err)
	}
	for _, name := range sc.Boot {
		if err := nearest.Check("node", string(name), append(layout.Names(), None)...); err != nil {
			return nil, sc.ErrorAt("boot", err)
		}
	}
	layout.ChangesMembers = len(sc.Boot) > 0
	s := &Scope{Subject: subject, layout: layout, steps: sc.Steps, ids: map[Word]string{}, verbs: map[string]bool{}}
	for _, kind := range kinds {
		for _, part := range kind.Parts {
			s.parts = appendNew(s.parts, part)
		}
	}
	for _, pattern := range sc.Require {
		if err := s.watch(pattern); err != nil {
			return nil, sc.ErrorAt("require", err)
		}
	}
	for i, step := range sc.Steps {
		s.step = i
		if err := s.check(step, kinds); err != nil {
			return nil, sc.ErrorAtStep(i, err)
		}
	}
	for _, use := range s.slots {
		if !slices.Contains(layout.Names(), use.name) {
			known := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return name == use.name })
			return nil, sc.ErrorAtStep(use.step, nearest.Unknown("node", use.name, slices.Concat(layout.Names(), known, symbols, subject.Kinds)))
		}
	}
	for _, name := range sc.RestartOnFailure {
		if err := nearest.Check("node", string(name), append(layout.Names(), All)...); err != nil {
			return nil, sc.ErrorAt("restart-on-failure", err)
		}
	}
	return layout, nil
}

func founders(nodes Nodes, kinds []string) (*Layout, error) {
	counts := Nodes{}
	for _, kind := range slices.Sorted(maps.Keys(nodes)) {
		if err := Optional("kind of node", Word(kind), kinds...); err != nil {
			return nil, err
		}
		if nodes[kind] < 0 || nodes[kind] > MaxNodes {
			return nil, fmt.Errorf("a run has 1 to %d nodes, not %d", MaxNodes, nodes[kind])
		}
		counts[kind] += nodes[kind]
	}
	counts[kinds[0]] += counts[""]
	if counts[kinds[0]] == 0 {
		return nil, fmt.Errorf("a run needs at least one %s", kinds[0])
	}
	layout := &Layout{Spares: map[int][]string{}}
	for _, kind := range kinds {
		for range counts[kind] {
			layout.add(kind)
		}
	}
	if len(layout.Slots) > MaxNodes {
		return nil, fmt.Errorf("a run has 1 to %d nodes, not %d", MaxNodes, len(layout.Slots))
	}
	return layout, nil
}

func (s *Scope) check(step Step, kinds []Kind) error {
	kind, err := findKind(kinds, step.Verb)
	if err != nil {
		return err
	}
	if kind.Changes || kind.Effect == history.DataDamaged {
		s.ChangeMembers()
	}
	if step.For > 0 && !kind.Lasts {
		return errors.New(`"for" applies only to a fault that lasts`)
	}
	if err := Optional(`value of "must"`, step.Must, Succeed); err != nil {
		return err
	}
	if step.Must != "" && mayFail(step.Args) {
		return errors.New(`"must: succeed" and "may-fail" contradict each other`)
	}
	if s.ids[step.ID] != "" {
		return fmt.Errorf("an earlier step has the id %q", step.ID)
	}
	if step.When != nil {
		if err := step.When.Check(s); err != nil {
			return err
		}
	}
	if err := step.Args.Check(s); err != nil {
		return err
	}
	if name := string(step.As); name != "" {
		reserved := slices.Concat(symbols, s.Kinds, []string{New, None, "keep", "renew", "clients"})
		switch {
		case !validName.MatchString(name):
			return fmt.Errorf("%q is not a name: use letters, digits and dashes", name)
		case slotName.MatchString(name) || slices.Contains(reserved, name) || slices.Contains(s.names, name):
			return fmt.Errorf("the name %q is taken", name)
		}
		s.names = append(s.names, name)
	}
	if step.ID != "" {
		s.ids[step.ID] = step.Verb
	}
	s.verbs[step.Verb] = true
	return nil
}

func mayFail(args Args) bool {
	return slices.ContainsFunc(yamlfile.Fields(reflect.ValueOf(args).Elem()), func(f yamlfile.Field) bool {
		return f.Key == "may-fail" && !f.Value.IsZero()
	})
}

func findKind(kinds []Kind, verb string) (Kind, error) {
	return nearest.Find("step", verb, kinds, func(k Kind) string { return k.Verb })
}
