// Package plan is a run as data: the scenario format, its validation, and the
// seeded generator that writes scenarios in it.
//
// It starts nothing and knows no verb. It is handed the kinds of step, each of
// which brings its own arguments, checks and generator.
package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// Format is the version of the scenario format that this package writes.
const Format = 1

// Scenario describes one run. A zero field stands for the system's default.
type Scenario struct {
	Format  int    `yaml:"format"`
	Name    string `yaml:"name"`
	System  string `yaml:"system"`
	Version string `yaml:"version"`
	// UpgradeTo is a version to roll the cluster to. Preparing a run turns it into steps.
	UpgradeTo string `yaml:"upgrade-to"`
	Nodes     Nodes  `yaml:"nodes"`
	// Config is the path of the user's own configuration of the server.
	Config string `yaml:"config"`
	// Secure turns on TLS and access control, with credentials made for the run.
	Secure bool `yaml:"secure"`
	// Boot lists the nodes that are started before the first step, or "none".
	// With a Boot, the steps begin at once and may land in bootstrap.
	Boot []Word `yaml:"boot" empty:"no"`
	// RestartOnFailure lists the nodes that run as under a supervisor, or "all".
	RestartOnFailure []Word   `yaml:"restart-on-failure"`
	Set              Settings `yaml:"set"`
	Workload         []Word   `yaml:"workload"`
	// Consistency is the isolation level that transactions are held to, in place of the system's own.
	Consistency string `yaml:"consistency"`
	Concurrency int    `yaml:"concurrency"`
	// Rate is in operations a second for each workload; 0 is flat out.
	Rate *int `yaml:"rate"`
	// TimeLimit is the least time that the load runs. Steps always run to their end.
	TimeLimit Duration `yaml:"time-limit"`
	// MaxOutage is the longest that writes may fail while a quorum is up and connected.
	MaxOutage Duration `yaml:"max-outage" empty:"no"`
	// Seed decides the choice among equal targets and the clients' operations.
	Seed  *int64 `yaml:"seed"`
	Steps []Step `yaml:"steps"`
	// MaySkip lets a run pass although some of its faults could not be applied,
	// as a generated plan must. Without it, every step has to take effect.
	MaySkip bool `yaml:"may-skip"`
	// Require lists patterns that some node's log must match for a pass to count.
	Require []string `yaml:"require"`
	// Expect names the properties that the scenario is known to break.
	Expect  []Word   `yaml:"expect"`
	Control *Control `yaml:"control"`

	// Comment is the text at the top of the file.
	Comment string `yaml:"-"`
	file    string
	lines   map[string]int
}

// Control is a change to a scenario after which it must pass.
type Control struct {
	Version string   `yaml:"version"`
	Set     Settings `yaml:"set"`
	// Skip lists the IDs of steps to leave out.
	Skip []Word `yaml:"skip"`
	// Replace holds steps that take the place of those with the same ID.
	Replace []Step `yaml:"replace"`
}

// Step is one entry of a scenario's steps.
type Step struct {
	Verb string `yaml:"-"`
	Args Args   `yaml:"-"`
	// ID lets triggers, heals and the control refer to the step.
	ID Word `yaml:"id"`
	// As binds a name to the nodes that the step chose or made.
	As Word `yaml:"as"`
	// When holds the step back. If it does not come true, the step is skipped.
	When *Trigger `yaml:"when" empty:"no"`
	// For is how long a fault lasts. Without it, the fault lasts until a heal.
	For Duration `yaml:"for"`
	// Must is Succeed if the system's refusal of the step is a finding.
	Must Word `yaml:"must" empty:"no" enum:"succeed"`
	// Background lets the next step begin at once.
	Background bool `yaml:"background"`

	line int
}

// Succeed is the value of Step.Must.
const Succeed = "succeed"

// Args are the arguments of one verb: a pointer to a struct with yaml tags.
// The field tagged short:"true" receives a bare value, as in "kill: leader".
type Args interface {
	// Check validates the arguments and claims from the scope what they need.
	Check(*Scope) error
}

// Kind describes one verb.
type Kind struct {
	Verb string
	Doc  string
	New  func() Args
	// Effect is what the checkers are told that the step does.
	Effect history.Effect
	// Parts names the small steps that the verb may take, for which a trigger can wait.
	Parts []string
	// Lasts means that the effect remains until it is undone, so "for" applies.
	Lasts bool
	// Changes means that the step alters membership or identity. The generator
	// begins such a step only in a settled cluster.
	Changes bool
	// Harms makes a step count as a fault although neither Lasts nor Changes is set.
	Harms bool
	// Brief means that a generated step begins in a settled cluster, and is over sooner than the system's shortest fault.
	Brief bool
	// Required means that a run in which the step did not end well cannot pass,
	// even if its plan may skip faults.
	Required bool
	// Groups are the words, beside the verb, by which --nemesis selects the kind.
	Groups []string
	// Essential marks a kind that every plan drawn from Default has, however short.
	Essential bool
	// OperatorError keeps the kind out of "all".
	OperatorError bool
	// Rewinds marks a kind that may cost acknowledged writes, which also keeps it out of "all".
	// The generator aims other faults at the middle of such a step.
	Rewinds bool
	// Exposes marks a kind that harms nothing, and brings out what the cluster
	// believes about its target. It may follow any change, selected or not.
	Exposes bool
	// Generate draws an episode for a random plan: one step, or a few that belong together. It
	// returns nil if none fits the cluster. The field is nil for a verb that only written
	// scenarios use.
	Generate func(*Draft) []Step
}

// Controlled returns the scenario with its control applied.
func (s *Scenario) Controlled() (*Scenario, error) {
	c := s.Control
	if c == nil {
		return nil, s.ErrorAt("control", fmt.Errorf("the scenario has no control"))
	}
	out := *s
	out.Control, out.Expect, out.Set = nil, nil, s.Set.With(c.Set)
	out.Steps = slices.Clone(s.Steps)
	if c.Version != "" {
		out.Version = c.Version
	}
	for _, id := range c.Skip {
		i, err := findStep(out.Steps, id)
		if err != nil {
			return nil, s.ErrorAt("control.skip", err)
		}
		out.Steps = slices.Delete(out.Steps, i, i+1)
	}
	for _, step := range c.Replace {
		i, err := findStep(out.Steps, step.ID)
		if err != nil {
			return nil, &Error{File: s.file, Line: step.line, Err: err}
		}
		out.Steps[i] = step
	}
	return &out, nil
}

// ErrorAt places err at the line of a key, such as "system" or "set.read".
func (s *Scenario) ErrorAt(key string, err error) error {
	line, ok := s.lines[key]
	if !ok {
		line = s.lines["control."+key]
	}
	return &Error{File: s.file, Line: line, Err: err}
}

// ErrorAtStep places err at the line of the step with a position, from 0.
func (s *Scenario) ErrorAtStep(position int, err error) error {
	step := s.Steps[position]
	return &Error{File: s.file, Line: step.line, Err: fmt.Errorf("%s: %w", step.Verb, err)}
}

// Override notes that a key's value no longer comes from the file, so that no
// error points at its line.
func (s *Scenario) Override(key string) {
	s.lines = maps.Clone(s.lines)
	delete(s.lines, key)
}
