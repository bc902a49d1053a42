//go:build linux

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// exitPoll is how often Clean looks at its context while a hub exits.
const exitPoll = 100 * time.Millisecond

// marks is the part of a hub's environment by which Clean knows it. Like all
// that sunder stores, kept runs belong to a cache directory: tests and CI jobs
// that have their own do not clean up after each other.
func marks() []string {
	cache, _ := os.UserCacheDir()
	return []string{wire.RoleVariable + "=" + sandbox.HubRole, "SUNDER_OWNER=" + cache}
}

// Clean ends the user's kept runs. No other kind outlives its controller.
//
// There is no file to go stale: a hub takes a certain process name once it is
// kept and alone, and Clean looks for that.
func (runtime) Clean(ctx context.Context) (removed []string, err error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	for _, p := range all {
		pid := p.PID
		run, ok := keptRun(pid)
		if !ok {
			continue
		}
		if killed, killErr := killKept(ctx, pid, run); killErr != nil {
			err = errors.Join(err, fmt.Errorf("end kept run %s (process %d): %w", run, pid, killErr))
		} else if killed {
			removed = append(removed, fmt.Sprintf("kept run %s (process %d)", run, pid))
		}
	}
	return removed, err
}

// keptRun returns the name of the run if pid is one of this user's kept hubs.
func keptRun(pid int) (run string, ok bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return "", false
	}
	// What cannot be read is empty, and so matches nothing.
	if name, _ := p.Comm(); name != sandbox.KeptName {
		return "", false
	}
	if status, err := p.NewStatus(); err != nil || int(status.UIDs[1]) != os.Geteuid() {
		return "", false
	}
	args, _ := p.CmdLine()
	env, _ := p.Environ()
	if len(args) < 2 || slices.ContainsFunc(marks(), func(mark string) bool { return !slices.Contains(env, mark) }) {
		return "", false
	}
	return args[1], true
}

// killKept takes hold of the process and only then looks at it again, so the
// signal cannot reach another that has been given the same pid.
func killKept(ctx context.Context, pid int, run string) (killed bool, err error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = unix.Close(fd) }()
	if again, ok := keptRun(pid); !ok || again != run {
		return false, nil
	}
	if err := unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0); errors.Is(err, unix.ESRCH) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for ctx.Err() == nil {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(exitPoll.Milliseconds()))
		if ready > 0 {
			return true, nil
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return false, err
		}
	}
	return false, ctx.Err()
}
