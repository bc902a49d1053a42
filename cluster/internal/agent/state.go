//go:build linux

package agent

import (
	"slices"

	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// state tells what the kernel says of a child's tree. A tree that is only partly
// stopped is reported as the opposite of what the controller asked for, so that
// neither the probe of a pause nor that of its heal accepts it.
func (r *reaper) state(c *child) (wire.State, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.gone() {
		return wire.Gone, nil
	}
	t, err := r.treeOf(c)
	if err != nil {
		return "", err
	}
	stopped, running := t.count()
	// A brake is no pause.
	if stopped > 0 && (c.paused && running == 0 || !c.held()) {
		return wire.Paused, nil
	}
	return wire.Running, nil
}

// count returns how many of the tree's threads are stopped, and how many can run.
func (t tree) count() (stopped, running int) {
	for _, p := range t {
		for _, state := range threadStates(p.PID) {
			switch {
			case isStopped(state):
				stopped++
			case hasEnded(state):
			// A parent in vfork cannot stop, and nor can it run before its child does.
			case state == "D" && slices.ContainsFunc(t, func(c procfs.ProcStat) bool { return c.PPID == p.PID && isStopped(c.State) }):
			default:
				running++
			}
		}
	}
	return stopped, running
}

func isStopped(state string) bool { return state == "T" || state == "t" }

func hasEnded(state string) bool { return state == "Z" || state == "X" }

// threadStates returns the kernel's letter for each thread, and none for a process that has gone.
func threadStates(pid int) (states []string) {
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		if stat, err := thread.Stat(); err == nil {
			states = append(states, stat.State)
		}
	}
	return states
}

// alive reports whether a process has a thread that has not ended.
func alive(pid int) bool {
	return slices.ContainsFunc(threadStates(pid), func(state string) bool { return !hasEnded(state) })
}
