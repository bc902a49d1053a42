// Package cli is sunder's command line. A program of your own can offer all of
// it, with further systems and workloads.
//
// Results go to standard output; progress, logs and errors to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// exitBadInput is for bad flags or input, when nothing was started. The other
// exit codes are verdicts.
const exitBadInput = 2

// Program is what a command line offers.
type Program struct {
	Systems []systems.System
	// Runtimes are in order of preference: the first that is available is the default.
	Runtimes []cluster.Runtime
	// Workloads are offered beside the built-in ones.
	Workloads []workloads.Workload
	// OwnFaults and Checkers are those of harness.Options.
	OwnFaults []nemesis.Fault
	Checkers  []harness.Checker
	// Scenarios holds the built-in scenarios, each as NAME.yaml, and the built-in
	// campaigns, each as campaigns/NAME.yaml. It may be nil.
	Scenarios fs.FS
}

// Main runs the command that the process was given, and exits. The first
// interrupt ends a run in good order, and the second ends the process.
func (p Program) Main() {
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Asking for a signal stops it being ignored, which would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop)
	// A reader that goes away, as head does, must not cut a teardown short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(p.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Run runs one command and returns its exit code.
func (p Program) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &session{Program: p, stdin: stdin, terminal: newTerminal(stdout, stderr)}
	app := &urfave.App{
		Name:      "sunder",
		Usage:     "break a real cluster, and check what its clients and nodes saw",
		UsageText: "sunder COMMAND [flags]\n\nsunder run etcd               random faults on three real etcd nodes\nsunder run etcd-stale-read    a failure, and its report",
		Version:   fmt.Sprintf("%s (%s %s/%s)", cluster.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		Commands: slices.Concat(
			[]*urfave.Command{s.runCommand(), s.campaignCommand(), s.replayCommand(), s.shrinkCommand()},
			s.composeCommands(),
			[]*urfave.Command{s.checkCommand(), s.exportCommand(), s.reportCommand(), s.serveCommand(), s.listCommand()},
			s.authoringCommands(),
			[]*urfave.Command{s.doctorCommand(), s.cleanCommand(), s.completionCommand()},
		),
		Writer:    s.stdout,
		ErrWriter: stderr,
		// A value may hold commas, as a list of addresses does.
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*urfave.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	if len(args) > 0 && args[0] == completeWord {
		s.complete(app.Commands, args[1:])
		return 0
	}
	args, err := arrange(app.Commands, args)
	if err == nil {
		err = app.RunContext(ctx, append([]string{app.Name}, args...))
	}
	code := s.exitCode(err)
	if lost := s.stdout.err; lost != nil && code != exitBadInput && !errors.Is(err, lost) {
		s.say("sunder: " + lost.Error())
		if code != checkers.Violation.ExitCode() {
			code = checkers.Error.ExitCode()
		}
	}
	return code
}

// session is one invocation of a program.
type session struct {
	Program
	*terminal
	stdin io.Reader
}

func usageError(c *urfave.Context, err error, _ bool) error {
	return fmt.Errorf("%w (see %s --help)", err, c.Command.HelpName)
}

// verdict is a command's ending when it has already said all there is to say.
type verdict checkers.Verdict

func (v verdict) Error() string { return string(v) }

// failed marks an error as the harness's or its environment's. Any other error
// that a command returns is bad input.
type failed struct{ error }

func (f failed) Unwrap() error { return f.error }

// errInterrupted ends a command that was interrupted before it had a run to judge.
var errInterrupted = errors.New("interrupted")

// unlessInterrupted keeps the error of a step that an interrupt cut short from being blamed on
// the machine or the input.
func unlessInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

func (s *session) exitCode(err error) int {
	var v verdict
	switch {
	case err == nil:
		return 0
	case errors.As(err, &v):
		return checkers.Verdict(v).ExitCode()
	}
	s.say("sunder: " + err.Error())
	switch {
	case errors.Is(err, errInterrupted):
		return checkers.Inconclusive.ExitCode()
	case errors.As(err, new(failed)):
		return checkers.Error.ExitCode()
	}
	return exitBadInput
}
