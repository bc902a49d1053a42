//go:build linux

package agent

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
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
	// paused is set while the controller wants it stopped, and brakes counts the
	// agent's own reasons. Both change under the reaper's lock.
	paused atomic.Bool
	brakes atomic.Int32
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

// spawn starts a child. If there is a prepare, it is called before the child's first instruction.
func (r *reaper) spawn(path string, argv []string, attr *syscall.ProcAttr, prepare func(pid int) error) (*child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil, errors.New("the node is shutting down")
	}
	attr.Sys = &syscall.SysProcAttr{Setpgid: true, Ptrace: prepare != nil}
	// A tracer is a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec(path, argv, attr)
	if err == nil && prepare != nil {
		err = intercept(pid, prepare)
	}
	if err != nil {
		return nil, err
	}
	c := &child{pid: pid, reaped: make(chan struct{})}
	r.children[pid] = c
	return c, nil
}

// intercept waits for a traced child to stop after its exec, prepares it, and lets it go.
func intercept(pid int, prepare func(pid int) error) error {
	_, err := syscall.Wait4(pid, nil, 0, nil)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(pid, nil, 0, nil)
	}
	if err == nil {
		err = prepare(pid)
	}
	if err == nil {
		err = syscall.PtraceDetach(pid)
	}
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	return err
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
	switch sig {
	case syscall.SIGKILL:
		c.killed.Store(true)
	case syscall.SIGSTOP:
		c.paused.Store(true)
	case syscall.SIGCONT:
		if c.paused.Store(false); c.brakes.Load() > 0 {
			return nil
		}
	}
	return c.send(sig)
}

// send needs the reaper's lock.
func (c *child) send(sig syscall.Signal) error {
	if c.gone() {
		return wire.ErrNotRunning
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
	r.mu.Unlock()
	for _, c := range r.living() {
		_ = r.signal(c, syscall.SIGKILL)
	}
}
