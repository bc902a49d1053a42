//go:build linux

package agent

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// leftoverPoll is how often the agent looks for what is left of a child that has exited.
const leftoverPoll = 10 * time.Millisecond

// child is a process that the agent started, with its descendants.
type child struct {
	pid int
	// server is the name of a supervised process, and empty for a command.
	server string
	// mark is inherited by its descendants; see withMark.
	mark uint64
	// reaped is closed once status is set and no descendant is left.
	reaped chan struct{}
	status syscall.WaitStatus
	// killed is set once the agent itself has sent SIGKILL.
	killed atomic.Bool

	// The rest is guarded by the reaper's lock.

	// exited is set when the process itself has ended, and its pid is free.
	exited bool
	// terminating gives the descendants time to act on SIGTERM, even if the process itself is quicker.
	terminating bool
	// paused is set while the controller wants it stopped, and brakes counts the agent's own reasons.
	paused bool
	brakes int
}

func (c *child) held() bool { return c.paused || c.brakes > 0 }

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
	proc procfs.FS

	// mu also keeps a pid from being reaped, and so reused, while it is signalled.
	mu sync.Mutex
	// children are those that are not gone, in the order of their starts.
	children []*child
	spawned  uint64
	stopped  bool
}

func newReaper(proc procfs.FS) *reaper {
	r := &reaper{proc: proc}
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
func (r *reaper) spawn(server, path string, argv []string, attr *syscall.ProcAttr, prepare func(pid int) error) (*child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil, errors.New("the node is shutting down")
	}
	attr.Sys = &syscall.SysProcAttr{Setpgid: true, Ptrace: prepare != nil}
	// A tracer is a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var pid int
	r.spawned++
	mark, err := withMark(r.spawned, func() (err error) {
		pid, err = syscall.ForkExec(path, argv, attr)
		return err
	})
	if err == nil && prepare != nil {
		err = intercept(pid, prepare)
	}
	if err != nil {
		return nil, err
	}
	c := &child{pid: pid, server: server, mark: mark, reaped: make(chan struct{})}
	r.children = append(r.children, c)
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
		if c := r.childWith(pid); c != nil {
			c.status, c.exited = status, true
			go func() {
				for !r.finish(c) {
					time.Sleep(leftoverPoll)
				}
			}()
		}
	}
}

// childWith needs the reaper's lock.
func (r *reaper) childWith(pid int) *child {
	for _, c := range r.children {
		if c.pid == pid && !c.exited {
			return c
		}
	}
	return nil
}

// finish kills the descendants of a child that has exited, which would hold on
// to its ports and files. Once there are none, the child is gone and it reports true.
func (r *reaper) finish(c *child) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, err := r.treeOf(c)
	if err != nil || len(t) > 0 {
		if !c.terminating {
			t.force(syscall.SIGKILL)
		}
		return false
	}
	r.children = slices.DeleteFunc(r.children, func(other *child) bool { return other == c })
	close(c.reaped)
	return true
}

// living lists the children that are not gone.
func (r *reaper) living() []*child {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.children)
}

// signal signals a child's tree.
func (r *reaper) signal(c *child, sig syscall.Signal) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.gone() {
		return wire.ErrNotRunning
	}
	switch sig {
	case syscall.SIGKILL:
		c.killed.Store(true)
		c.terminating = false
	case syscall.SIGTERM:
		c.terminating = !c.killed.Load()
	case syscall.SIGSTOP:
		c.paused = true
	case syscall.SIGCONT:
		c.paused = false
		if c.held() {
			return nil
		}
	}
	return r.send(c, sig)
}

// send needs the reaper's lock.
func (r *reaper) send(c *child, sig syscall.Signal) error {
	t, err := r.treeOf(c)
	switch sig {
	case syscall.SIGKILL, syscall.SIGSTOP:
		t.force(sig)
	case syscall.SIGCONT:
		t.resume()
	default:
		t.signal(sig)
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
