//go:build linux

package agent

import (
	"errors"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// child is a process that the agent started, and the leader of its own group.
type child struct {
	pid int
	// reaped is closed once status is set.
	reaped chan struct{}
	status syscall.WaitStatus
	// killed is set once the agent itself has sent SIGKILL.
	killed atomic.Bool
}

func (c *child) gone() bool {
	select {
	case <-c.reaped:
		return true
	default:
		return false
	}
}

// reaper starts all children and alone waits for them, orphans included. That
// is why the agent must never use os/exec, whose Wait would race with it.
type reaper struct {
	// mu also keeps a pid from being reaped, and so reused, while it is signalled.
	mu       sync.Mutex
	children map[int]*child
	stopped  bool
}

func newReaper() *reaper {
	r := &reaper{children: map[int]*child{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r
}

func (r *reaper) spawn(path string, argv []string, attr *syscall.ProcAttr) (*child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil, errors.New("the node is shutting down")
	}
	attr.Sys = &syscall.SysProcAttr{Setpgid: true}
	pid, err := syscall.ForkExec(path, argv, attr)
	if err != nil {
		return nil, err
	}
	c := &child{pid: pid, reaped: make(chan struct{})}
	r.children[pid] = c
	return c, nil
}

func (r *reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if c, ok := r.children[pid]; ok {
			delete(r.children, pid)
			// What is left of its group would hold on to its ports and files.
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			c.status = status
			close(c.reaped)
		}
	}
}

// signal signals a child's group.
func (r *reaper) signal(c *child, sig syscall.Signal) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.gone() {
		return wire.ErrNotRunning
	}
	if sig == syscall.SIGKILL {
		c.killed.Store(true)
	}
	err := syscall.Kill(-c.pid, sig)
	if errors.Is(err, syscall.ESRCH) {
		// It has moved to another group.
		err = syscall.Kill(c.pid, sig)
	}
	return err
}

// stop kills every child, and refuses new ones.
func (r *reaper) stop() {
	r.mu.Lock()
	r.stopped = true
	children := slices.Collect(maps.Values(r.children))
	r.mu.Unlock()
	for _, c := range children {
		_ = r.signal(c, syscall.SIGKILL)
	}
}
