//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// kernelState reads a child's state from /proc. It is paused only when all its
// threads are, and gone only when reaped: until then it may hold its ports.
func kernelState(c *child) (wire.State, error) {
	dir := fmt.Sprintf("/proc/%d/task", c.pid)
	_, err := os.Stat(dir)
	state := wire.Running
	if stopped, _ := threadStates(c.pid); stopped {
		state = wire.Paused
	}
	// Asked last, in case the pid has just been freed.
	if c.gone() {
		return wire.Gone, nil
	}
	if err != nil {
		// The reaper may have it, and be about to say so.
		if await(c.reaped, effectTimeout); c.gone() {
			return wire.Gone, nil
		}
	}
	return state, err
}

// threadStates reports whether a process has a thread that has not ended, and whether all such are stopped.
func threadStates(pid int) (stopped, alive bool) {
	dir := fmt.Sprintf("/proc/%d/task", pid)
	threads, _ := os.ReadDir(dir)
	for _, thread := range threads {
		stat, err := os.ReadFile(filepath.Join(dir, thread.Name(), "stat"))
		if err != nil {
			continue
		}
		// The state follows the command's name, which may itself hold a parenthesis.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) == 0 {
			continue
		}
		switch fields[0][0] {
		case 'T', 't':
			stopped = true
		case 'Z', 'X':
		default:
			return false, true
		}
	}
	return stopped, stopped
}

// awaitPause waits for a stop signal to reach every thread, and reports whether the child no longer runs.
func awaitPause(c *child) bool {
	for deadline := time.Now().Add(effectTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if state, err := kernelState(c); err != nil || state != wire.Running {
			return err == nil
		}
	}
	return false
}
