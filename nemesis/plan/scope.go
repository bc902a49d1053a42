package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/nearest"
)

// Ability is something that a step needs of the system or the runtime, worded
// to follow "cannot": "promote a learner".
//
// Deprecated: It is exported for sunder's own packages.
type Ability string

// Growing is the ability that a step needs in order to use a spare slot.
//
// Deprecated: It is exported for sunder's own packages.
const Growing Ability = "add a node to a running cluster"

// Subject is what a plan needs to know of the system and runtime under test.
//
// Deprecated: It is exported for sunder's own packages.
type Subject struct {
	System string
	// Kinds are the system's kinds of node. The first is the default.
	Kinds []string
	// Voting are the kinds that vote in the main group. Nil means the first.
	Voting []string
	// Ports are those on which nodes talk to each other.
	Ports []uint16
	// Processes are the names of those that the system starts on its nodes.
	Processes []string
	// Layers are the names of the system's layers.
	Layers []string
	// Slots, if not 0, is the most that the runtime has. A generated plan fits them.
	Slots int
	// Lacks returns nil if the ability is there, and otherwise says why not.
	Lacks func(Ability) error
	// Version brings a version to its one spelling, or says why it is none.
	Version func(string) (string, error)
	// CheckSetting says why one start of one node cannot have a setting. It is nil if none can.
	CheckSetting func(key, value string) error
	// ShortFault and LongFault bound how long a generated fault lasts.
	ShortFault, LongFault time.Duration
}

// VotingKinds lists the kinds of node that vote in the main group.
func (s Subject) VotingKinds() []string {
	if s.Voting == nil {
		return s.Kinds[:1]
	}
	return s.Voting
}

// Scope is what one step can see while it is checked: the subject, and what
// the steps before it have named.
//
// Deprecated: It is exported for sunder's own packages.
type Scope struct {
	Subject
	layout *Layout
	step   int
	steps  []Step
	names  []string
	// ids maps the IDs of the steps before this one to their verbs, and verbs holds the verbs of all of those.
	ids   map[Word]string
	verbs map[string]bool
	// parts are the names of all the verbs' small steps.
	parts []string
	// slots holds the names that steps refer to, checked once all spares are known.
	slots []slotUse
}

type slotUse struct {
	name string
	step int
}

// Need checks that the abilities are there.
func (s *Scope) Need(abilities ...Ability) error {
	for _, a := range abilities {
		if err := s.Lacks(a); err != nil {
			return err
		}
	}
	return nil
}

// Size is how many slots the founders and the steps so far have taken.
func (s *Scope) Size() int { return len(s.layout.Slots) }

// Founders is how many voters the main group begins with.
func (s *Scope) Founders() (count int) {
	for _, slot := range s.layout.Slots {
		if slices.Contains(s.VotingKinds(), slot.Kind) {
			count++
		}
	}
	return count
}

// StepOf checks that an earlier step has the verb and the ID. An empty ID stands for any.
func (s *Scope) StepOf(verb string, id Word) error {
	if id == "" {
		if !s.verbs[verb] {
			return fmt.Errorf("no earlier step is a %q", verb)
		}
		return nil
	}
	if err := s.Step(id); err != nil {
		return err
	}
	if s.ids[id] != verb {
		return fmt.Errorf("the step %q is not a %q", id, verb)
	}
	return nil
}

// Targets checks a list of targets that may not be empty.
func (s *Scope) Targets(targets Targets) error {
	if len(targets) == 0 {
		return errors.New(`no nodes are named: write for example n1, leader or "2 followers"`)
	}
	return s.Optional(targets...)
}

// Optional checks targets, of which there may be none.
func (s *Scope) Optional(targets ...Target) error {
	for _, t := range targets {
		count, word := SplitAmong(t, s.Kinds)
		layer, ofLayer := LayerLed(t)
		kind, ofKind := strings.CutPrefix(string(t), AllOf)
		switch {
		case ofKind && !slices.Contains(s.Kinds, kind):
			return nearest.Unknown("kind of node", kind, s.Kinds)
		case ofLayer && !slices.Contains(s.Layers, layer):
			return nearest.Unknown("layer", layer, s.Layers)
		case ofKind || ofLayer:
		case count == 0:
			return fmt.Errorf(`%q is not a target: write for example n1, leader or "2 followers"`, t)
		case word == Follower || word == Learner || word == Any || word == Removed || slices.Contains(s.Kinds, word):
			if count > len(s.layout.Slots) {
				return fmt.Errorf("%q is more than the cluster has", t)
			}
		case word != string(t):
			return nearest.Unknown("kind of node", word, append([]string{Follower, Learner, Any}, s.Kinds...))
		case slices.Contains(symbols, word) || slices.Contains(s.names, word):
		default:
			s.slots = append(s.slots, slotUse{word, s.step})
		}
	}
	return nil
}

// One checks a target that must mean a single node. It may be empty.
func (s *Scope) One(t Target) error {
	if t == "" {
		return nil
	}
	if count, word := Split(t); count > 1 || word == All || word == Majority || word == Minority || strings.HasPrefix(word, AllOf) {
		return fmt.Errorf("%q is several nodes, and one is needed", t)
	}
	return s.Optional(t)
}

// Step checks that an earlier step has the ID.
func (s *Scope) Step(id Word) error {
	if s.ids[id] != "" {
		return nil
	}
	_, err := findStep(s.steps[:s.step], id)
	return err
}

// Spares claims unused slots for the step.
func (s *Scope) Spares(count int) error {
	if err := s.Need(Growing); err != nil {
		return err
	}
	if count < 1 || count > MaxNodes-len(s.layout.Slots) {
		return fmt.Errorf("%d new nodes do not fit: a step adds at least 1, and a run has at most %d, spares included", count, MaxNodes)
	}
	s.ChangeMembers()
	for range count {
		s.layout.Spares[s.step] = append(s.layout.Spares[s.step], s.layout.add(""))
	}
	return nil
}

// ChangeMembers notes that the step alters a member or an identity, although its kind need not.
func (s *Scope) ChangeMembers() { s.layout.ChangesMembers = true }

// LimitData notes that the step needs data directories of a limited size. The
// largest that any step asks for holds.
func (s *Scope) LimitData(size int64) { s.layout.DataSize = max(s.layout.DataSize, size) }

// TrackDisks notes that the step needs every node's syncs intercepted. Of the times
// for the write-back, the longest that any step asks for holds.
func (s *Scope) TrackDisks(writeBack time.Duration) {
	s.layout.Tracked, s.layout.WriteBack = true, max(s.layout.WriteBack, writeBack)
}

// DrawPoint notes that the step draws its point when it runs.
func (s *Scope) DrawPoint() { s.layout.DrawsPoints = true }

// UsePoint notes that the step stops a server at a point.
func (s *Scope) UsePoint(p Point) {
	p.Step = s.step
	s.layout.Points = append(s.layout.Points, p)
}

// UseVersion notes that the step runs another version, and spells it the one
// way. It may be empty.
func (s *Scope) UseVersion(version *string) error {
	if *version == "" {
		return nil
	}
	v, err := s.Version(*version)
	if err != nil {
		return err
	}
	*version = v
	s.layout.Versions = appendNew(s.layout.Versions, v)
	return nil
}

func findStep(steps []Step, id Word) (int, error) {
	var ids []string
	for i, step := range steps {
		if step.ID == "" {
			continue
		}
		if step.ID == id {
			return i, nil
		}
		ids = append(ids, string(step.ID))
	}
	return 0, nearest.Unknown("step id", string(id), ids)
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
