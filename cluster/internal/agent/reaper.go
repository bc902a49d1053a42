//go:build linux

package agent

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/tracer"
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
	// traced is the tracer's view of it, and breakpoint the ID of one that has killed it.
	traced     *tracer.Server
	breakpoint int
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

// reaper starts all children, and its tracer alone waits for them, orphans included.
// That is why the agent must never use os/exec, whose Wait would race with it.
type reaper struct {
	proc procfs.FS

	// mu also keeps a pid from being reaped, and so reused, while it is signalled.
	mu sync.Mutex
	// children are those that are not gone, in the order of their starts.
	children []*child
	spawned  uint64
	stopped  bool
	tracer   *tracer.Tracer
	// paths holds the program that each server was last started with, and awaited the breakpoints for its next start.
	paths   map[string]string
	awaited map[string][]*tracer.Breakpoint
}

func newReaper(proc procfs.FS) *reaper {
	r := &reaper{proc: proc, paths: map[string]string{}, awaited: map[string][]*tracer.Breakpoint{}}
	r.tracer = tracer.New(&r.mu, r.reap)
	return r
}

// spawn starts a child. If there is a prepare, it is called before the child's first instruction.
func (r *reaper) spawn(server, path string, argv []string, attr *syscall.ProcAttr, prepare func(pid int) error) (*child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil, errors.New("the node is shutting down")
	}
	awaited := len(r.awaited[server]) > 0
	if awaited {
		prepare = thenStop(prepare)
	}
	attr.Sys = cmp.Or(attr.Sys, &syscall.SysProcAttr{})
	attr.Sys.Setpgid, attr.Sys.Ptrace = true, prepare != nil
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
	c.traced = r.serverOf(c)
	r.children = append(r.children, c)
	if awaited {
		r.armAwaited(c)
	}
	return c, nil
}

// serverOf describes a child to the tracer.
func (r *reaper) serverOf(c *child) *tracer.Server {
	return &tracer.Server{
		Processes: func() ([]int, error) {
			t, err := r.treeOf(c)
			return t.pids(), err
		},
		Kill: func(breakpoint int) {
			if !c.killed.Swap(true) {
				c.breakpoint = breakpoint
			}
			c.terminating = false
			// This fails only without /proc, which the breakpoint has needed too.
			_ = r.send(c, syscall.SIGKILL)
		},
	}
}

// intercept waits for a traced child to stop after its exec, prepares it, and lets it go.
// The reaper's lock keeps the tracer's wait loop from taking that stop.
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

// reap hears from the tracer of each process that ends. It needs the reaper's lock.
func (r *reaper) reap(pid int, status syscall.WaitStatus) {
	c := r.childWith(pid)
	if c == nil {
		return
	}
	c.status, c.exited = status, true
	go func() {
		for !r.finish(c) {
			time.Sleep(leftoverPoll)
		}
	}()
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
	c.traced.Gone()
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
