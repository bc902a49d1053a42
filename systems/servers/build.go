package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// errorLines is how much of go's output an error shows. The cause comes last.
const errorLines = 15

// Build returns the Go program pkg at a version, such as
// "go.etcd.io/etcd/server/v3" at "v3.7.4", and builds it unless it is cached.
// Companions are further modules, as path@version, that the build needs.
func (c Cache) Build(ctx context.Context, name, pkg, version string, companions ...string) (Binary, error) {
	e, err := c.entry(name, version)
	if err != nil {
		return Binary{}, err
	}
	return c.get(ctx, e, func(scratch, out string) error {
		if _, err := exec.LookPath("go"); err != nil {
			return fmt.Errorf("building %s needs Go, which is not on PATH: install Go, or pass --binary with a build of %s", e, name)
		}
		c.say(fmt.Sprintf("building %s from source: this takes a few minutes, and is done once", e))
		start := time.Now()
		// Servers' modules have replace directives, which "go install" refuses.
		// As a tool of a scratch module they build.
		type step struct {
			doing string
			args  []string
		}
		steps := []step{
			{"preparing to build", []string{"mod", "init", "scratch"}},
			{"fetching the source of", []string{"get", "-tool", pkg + "@" + e.version}},
		}
		if len(companions) > 0 {
			steps = append(steps, step{"fetching the source of", append([]string{"get"}, companions...)})
		}
		// Old servers reach into the standard library in ways that the linker now refuses.
		steps = append(steps, step{"compiling", []string{"build", "-trimpath", "-ldflags=-s -w -checklinkname=0", "-o", out, pkg}})
		for _, step := range steps {
			doing := step.doing + " " + e.String()
			stop := c.report(func() string { return doing })
			output, err := goCommand(ctx, scratch, step.args).CombinedOutput()
			stop()
			if ctx.Err() != nil {
				return fmt.Errorf("%s: %w", doing, ctx.Err())
			}
			if err != nil {
				return fmt.Errorf("%s: go %s: %w\n%s\ncheck the version and the network, or pass --binary with a build of %s",
					doing, step.args[0], err, lastLines(string(output)), name)
			}
		}
		if err := checkExecutable(out, pkg); err != nil {
			return err
		}
		c.say(fmt.Sprintf("built %s in %s", e, time.Since(start).Round(time.Second)))
		return nil
	})
}

// goCommand keeps the user's proxy and caches, and overrides whatever would
// change what is built.
func goCommand(ctx context.Context, scratch string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = scratch
	cmd.Env = append(os.Environ(),
		"CGO_ENABLED=0", "GOOS=linux", "GOARCH="+runtime.GOARCH,
		"GO111MODULE=on", "GOWORK=off",
		// An empty GOFLAGS would fall back on the one from "go env -w".
		"GOFLAGS=-mod=mod -buildvcs=false",
		// A killed go does not remove its temporary files.
		"GOTMPDIR="+scratch,
	)
	// Cancelling must reach the compilers that go has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return "    " + strings.Join(lines[max(0, len(lines)-errorLines):], "\n    ")
}
