package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Exec is the verb "exec". It is no fault, and permits no exit.
var Exec = plan.Kind{
	Verb: "exec",
	Doc:  "run a command on nodes, as their server's user and with its environment",
	New:  func() plan.Args { return &execute{} },
}

// longestOutput keeps a step's record of a readable length.
const longestOutput = 300

type execute struct {
	Nodes plan.Targets `yaml:"nodes"`
	Run   []string     `yaml:"run"`
	User  string       `yaml:"user" empty:"no"`
	// Within is the system's deadline if it is 0.
	Within plan.Duration `yaml:"within"`
}

// Command is for [plan.Scenario.Commands].
func (a *execute) Command() []string { return a.Run }

func (a *execute) Check(s *plan.Scope) error {
	switch {
	case len(a.Run) == 0:
		return errors.New(`there is nothing to "run"`)
	case strings.ContainsAny(a.Run[0], " \t"):
		return fmt.Errorf("no shell splits a command: write it as a list, like [%s, ...]", strings.Fields(a.Run[0] + " x")[0])
	}
	return s.Targets(a.Nodes)
}

func (a *execute) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, a.Nodes)
	if err != nil {
		return err
	}
	// The arguments may hold a secret, so only the program is named.
	s.Begin(fmt.Sprintf("run %s on %s", a.Run[0], chosen), chosen...)
	within := cmp.Or(a.Within.Std(), s.Cluster.Rules.Deadline)
	return s.ProbeEach(func(nd *nodes.Node) (string, error) {
		bounded, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		out, err := nd.Run(bounded, a.commandOn(nd))
		said := text.Clip(s.Cluster.Redactor.String(strings.TrimSpace(string(out.Stdout)+string(out.Stderr))), longestOutput)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("%s: %w", nd.Slot, err)
		case err != nil && ctx.Err() == nil && bounded.Err() != nil:
			return "", steps.Fail("it had not ended on %s after %v, and was killed", nd.Slot, within)
		case err == nil && out.Code != 0:
			return "", steps.Fail("it exited with status %d on %s: %s", out.Code, nd.Slot, said)
		}
		return fmt.Sprintf("%s printed %q", nd.Slot, said), err
	})
}

func (a *execute) commandOn(nd *nodes.Node) cluster.Process {
	command := cluster.Process{Path: nd.Program(a.Run[0]), Args: a.Run[1:], User: a.User}
	if servers := nd.State().Setup.Processes; len(servers) > 0 {
		command.Env, command.Dir, command.User = slices.Clone(servers[0].Env), servers[0].Dir, cmp.Or(a.User, servers[0].User)
	}
	return command
}
