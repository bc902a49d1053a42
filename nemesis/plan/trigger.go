package plan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/sunder-harness/sunder/internal/nearest"
)

// Trigger is what a step waits for. Every condition that is set must come
// true, and then Delay passes.
type Trigger struct {
	Delay Duration `yaml:"delay" empty:"ok" short:"true"`
	// After is the ID of a step that must have ended, and During of one that
	// must have begun. With Part, they apply to that small step of it.
	After  Word `yaml:"after"`
	During Word `yaml:"during"`
	Part   Word `yaml:"part"`
	// Log is a pattern for a line written, on one of On, since the step before began.
	Log string  `yaml:"log" empty:"no"`
	On  Targets `yaml:"on"`
	// Views is Settled or Led.
	Views Word `yaml:"views"`
	// Member must be what Is says, in the view of every other running member.
	Member Target `yaml:"member"`
	Is     Word   `yaml:"is"`
	// Within bounds the wait. It defaults to the system's deadline.
	Within Duration `yaml:"within"`
}

// The conditions on all views.
const (
	// Settled holds when every node serves and every eventual property holds.
	Settled = "settled"
	// Led holds when some node leads.
	Led = "led"
)

// The words for Trigger.Is, beside a member's statuses and roles.
const (
	Absent  = "absent"
	Serving = "serving"
)

var states = []string{"alive", "joining", "leaving", "down", "left", "voter", Learner, Leader, Absent, Serving}

// Check implements Args.
func (t *Trigger) Check(s *Scope) error {
	for _, id := range []Word{t.After, t.During} {
		if id != "" {
			if err := s.Step(id); err != nil {
				return err
			}
		}
	}
	switch {
	case t.Part != "" && t.After == "" && t.During == "":
		return errors.New(`"part" needs "after" or "during"`)
	case len(t.On) > 0 && t.Log == "":
		return errors.New(`"on" needs "log"`)
	case (t.Member == "") != (t.Is == ""):
		return errors.New(`"member" and "is" go together`)
	}
	if t.Log != "" {
		if err := s.watch(t.Log); err != nil {
			return err
		}
	}
	return cmp.Or(
		Optional("part", t.Part, s.parts...),
		Optional("condition", t.Views, Settled, Led),
		Optional("state", t.Is, states...),
		s.Optional(t.On...),
		s.One(t.Member),
	)
}

func (s *Scope) watch(pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return fmt.Errorf("the log pattern is not a regular expression: %w", err)
	}
	s.layout.Patterns = appendNew(s.layout.Patterns, pattern)
	return nil
}

// Optional checks a word that may be left out against its choices.
//
// Deprecated: It is exported for sunder's own packages.
func Optional(thing string, word Word, valid ...string) error {
	if word == "" {
		return nil
	}
	return nearest.Check(thing, string(word), valid...)
}
