package cli

import (
	"fmt"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// arrange moves a command's flags before its arguments, since the flag parser
// stops at the first argument. It also names the nearest word to an unknown
// command or flag.
func arrange(commands []*urfave.Command, args []string) ([]string, error) {
	// The parser would answer "--version 3.5.0 run etcd" with its own version, and exit 0.
	if len(args) > 1 && strings.HasPrefix(args[0], "-") && !slices.Contains([]string{"h", "help"}, strings.TrimLeft(args[0], "-")) {
		return nil, fmt.Errorf("%s must follow the command: sunder COMMAND [flags]", args[0])
	}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || args[0] == "help" {
		return args, nil
	}
	command, err := findCommand(commands, args[0])
	if err != nil {
		return nil, err
	}
	var flags, positional []string
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		arg := rest[0]
		switch {
		case arg == "--":
			return slices.Concat([]string{command.Name}, flags, []string{"--"}, positional, rest[1:]), nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			positional = append(positional, arg)
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if name == "h" || name == "help" {
			return []string{command.Name, "--help"}, nil
		}
		takesValue, err := findFlag(command, name)
		if err != nil {
			return nil, err
		}
		flags = append(flags, arg)
		if takesValue && !hasValue {
			rest = rest[1:]
			if len(rest) == 0 {
				return nil, fmt.Errorf("%s needs a value", arg)
			}
			flags = append(flags, rest[0])
		}
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, positional), nil
}

func findCommand(commands []*urfave.Command, name string) (*urfave.Command, error) {
	return nearest.Find("command", name, commands, func(c *urfave.Command) string { return c.Name })
}

func findFlag(command *urfave.Command, name string) (takesValue bool, err error) {
	for _, f := range command.Flags {
		if slices.Contains(f.Names(), name) {
			_, isSwitch := f.(*urfave.BoolFlag)
			return !isSwitch, nil
		}
	}
	return false, nearest.Unknown("flag", "--"+name, flagNames(command))
}

func flagNames(command *urfave.Command) (names []string) {
	for _, f := range command.Flags {
		names = append(names, "--"+f.Names()[0])
	}
	return names
}

// duration reads a flag as scenario files read durations. It is 0 if not set.
func duration(c *urfave.Context, name string) (plan.Duration, error) {
	var d plan.Duration
	if !c.IsSet(name) {
		return 0, nil
	}
	if err := d.UnmarshalText([]byte(c.String(name))); err != nil {
		return 0, fmt.Errorf("--%s: %w", name, err)
	}
	if d == 0 {
		return 0, fmt.Errorf("--%s must be more than 0", name)
	}
	return d, nil
}

// settings reads every --set.
func settings(c *urfave.Context) (all plan.Settings, _ error) {
	for _, setting := range c.StringSlice("set") {
		key, value, ok := strings.Cut(setting, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--set takes KEY=VALUE, not %q", setting)
		}
		all = all.With(plan.Settings{key: value})
	}
	return all, nil
}

// positive refuses counts below one.
func positive(c *urfave.Context, names ...string) error {
	for _, name := range names {
		if c.IsSet(name) && c.Int(name) < 1 {
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	return nil
}

// arguments refuses too few or too many. A most below 0 means no limit.
func arguments(c *urfave.Context, least, most int) error {
	switch usage := strings.TrimSpace(c.Command.HelpName + " " + c.Command.ArgsUsage); {
	case c.NArg() < least:
		return fmt.Errorf("an argument is missing: %s", usage)
	case most >= 0 && c.NArg() > most:
		return fmt.Errorf("%q is one argument too many: %s", c.Args().Get(most), usage)
	}
	return nil
}
