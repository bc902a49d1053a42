//go:build linux

package tracer

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Tracer waits for all children of this process, and traces some. Its methods
// and those of its breakpoints need the lock that was given to New, unless they
// say otherwise. It holds that lock when it calls back.
type Tracer struct {
	lock   sync.Locker
	exited func(pid int, status syscall.WaitStatus)
	// news holds a token when there may be something to wait for, or a stop to handle.
	news chan os.Signal
	// calls leads to the tracing thread, which is started when it is first needed.
	calls    chan func()
	programs programs

	threads   map[int]*thread
	processes map[int]*process
	// stops have been waited for and not yet handled.
	stops []stop
	// nudging is set while a timer is due to resume the parked threads.
	nudging bool
}

// stop is the kernel's report that a traced thread has stopped.
type stop struct {
	tid    int
	status syscall.WaitStatus
}

// event is a PTRACE_EVENT, or 0 for a signal that is about to be delivered.
func (s stop) event() int { return int(s.status >> 16) }

func (s stop) signal() syscall.Signal { return syscall.Signal(s.status >> 8 & 0xff) }

// New starts the wait loop, which reports each process or thread that ends to exited.
func New(lock sync.Locker, exited func(pid int, status syscall.WaitStatus)) *Tracer {
	t := &Tracer{
		lock: lock, exited: exited, news: make(chan os.Signal, 1),
		threads: map[int]*thread{}, processes: map[int]*process{},
	}
	signal.Notify(t.news, syscall.SIGCHLD)
	go func() {
		for range t.news {
			lock.Lock()
			t.gather()
			if len(t.stops) > 0 {
				t.do(t.handleStops)
			}
			lock.Unlock()
		}
	}()
	return t
}

// do runs a function on the tracing thread.
func (t *Tracer) do(f func()) {
	if t.calls == nil {
		t.calls = make(chan func())
		go func() {
			runtime.LockOSThread()
			for call := range t.calls {
				call()
			}
		}()
	}
	done := make(chan struct{})
	t.calls <- func() {
		defer close(done)
		f()
	}
	<-done
}

// after runs a function on the tracing thread after a time.
func (t *Tracer) after(d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() {
		t.lock.Lock()
		defer t.lock.Unlock()
		t.do(f)
	})
}

// gather takes in all that the kernel has to report.
func (t *Tracer) gather() {
	for t.wait(unix.WNOHANG) {
	}
}

// keepGathering gathers now and then until stop is called. The caller must not use the tracer meanwhile.
func (t *Tracer) keepGathering() (stop func()) {
	const interval = 10 * time.Millisecond
	var (
		mu    sync.Mutex
		timer *time.Timer
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(interval, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			t.gather()
			timer.Reset(interval)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

// wait takes in one report, if there is one. It queues a stop, and deals with an exit at once.
func (t *Tracer) wait(options int) bool {
	var status syscall.WaitStatus
	tid, err := syscall.Wait4(-1, &status, options|unix.WALL, nil)
	if tid <= 0 {
		return errors.Is(err, syscall.EINTR)
	}
	// An earlier stop has been overtaken by a kill or an exec.
	t.stops = slices.DeleteFunc(t.stops, func(s stop) bool { return s.tid == tid })
	if status.Exited() || status.Signaled() {
		t.forget(tid)
		t.exited(tid, status)
		return true
	}
	if th := t.threads[tid]; th != nil {
		th.settled, th.listening, th.parked = true, false, false
	}
	t.stops = append(t.stops, stop{tid, status})
	return true
}

// handleStops handles the stops that are queued now. It leaves later ones to the
// next round, so that a busy breakpoint cannot keep the lock.
func (t *Tracer) handleStops() {
	for n := len(t.stops); n > 0 && len(t.stops) > 0; n-- {
		next := t.stops[0]
		t.stops = t.stops[1:]
		t.handle(next)
	}
	if len(t.stops) > 0 {
		select {
		case t.news <- syscall.SIGCHLD:
		default:
		}
	}
}

// Detains reports whether a thread that was just seen in the state "t" is in it
// only for the tracer's sake, and not because its process has been stopped.
func (t *Tracer) Detains(tid int) bool {
	// A thread that has been continued stops once more, to say so.
	t.gather()
	th := t.threads[tid]
	if th == nil {
		return slices.ContainsFunc(t.stops, func(s stop) bool { return s.tid == tid })
	}
	return !th.listening
}

// Attached calls write on a thread that traces a process. Newer kernels let no
// other thread write to the process's code.
func (t *Tracer) Attached(pid int, write func() error) (err error) {
	t.do(func() {
		_, refusal := t.seize(pid, pid)
		// Older kernels allow the write anyway, as when a user's debugger is attached.
		err = write()
		if err != nil {
			err = errors.Join(err, refusal)
		}
		if p := t.processes[pid]; p != nil && !p.wanted() {
			t.dismiss(p)
		}
	})
	return err
}
