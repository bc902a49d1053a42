//go:build linux

package agent

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// restopTimeout bounds the wait for the threads of a paused tree to stop again.
// One that the tracer attaches or detaches is awake for a moment, within the kernel.
const restopTimeout = time.Second

// state tells what the kernel says of a child's tree. A tree that is only partly
// stopped is reported as the opposite of what the controller asked for, so that
// neither the probe of a pause nor that of its heal accepts it.
func (r *reaper) state(c *child) (wire.State, error) {
	for deadline := time.Now().Add(restopTimeout); ; time.Sleep(time.Millisecond) {
		r.mu.Lock()
		state, err := r.stateNow(c)
		paused := c.paused
		r.mu.Unlock()
		if !paused || state != wire.Running || time.Now().After(deadline) {
			return state, err
		}
	}
}

// stateNow needs the reaper's lock.
func (r *reaper) stateNow(c *child) (wire.State, error) {
	if c.gone() {
		return wire.Gone, nil
	}
	t, err := r.treeOf(c)
	if err != nil {
		return "", err
	}
	stopped, running := r.count(t)
	// A brake is no pause.
	if stopped > 0 && (c.paused && running == 0 || !c.held()) {
		return wire.Paused, nil
	}
	return wire.Running, nil
}

// count returns how many of a tree's threads are stopped, and how many can run. It needs the reaper's lock.
func (r *reaper) count(t tree) (stopped, running int) {
	for _, p := range t {
		for _, thread := range threadsOf(p.PID) {
			switch state := thread.State; {
			case state == "t" && r.tracer.Detains(thread.PID):
				running++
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

// threadsOf describes each thread of a process, and none if that has gone.
func threadsOf(pid int) (stats []procfs.ProcStat) {
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		if stat, err := thread.Stat(); err == nil {
			stats = append(stats, stat)
		}
	}
	return stats
}

// alive reports whether a process has a thread that has not ended.
func alive(pid int) bool {
	return slices.ContainsFunc(threadsOf(pid), func(thread procfs.ProcStat) bool { return !hasEnded(thread.State) })
}
