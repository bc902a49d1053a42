//go:build linux

package agent

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/vdso"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// clock is the wall clock of the node's processes. The agent's own stays true.
type clock struct {
	reaper *reaper

	// mu is held through each start of a process, so that none misses a change.
	mu    sync.Mutex
	image *vdso.Image
	skews map[int]skew
	// tending is set while a goroutine keeps the processes up to date.
	tending bool
}

type skew struct {
	wire.Skew
	began time.Time
}

// shift is what the skews do to one server's clock at one moment.
type shift struct {
	// skewed stays set while a strobe shows the true time.
	skewed bool
	offset time.Duration
}

// shiftOf sums the skews of the whole node and those of a server. Its name is empty for a command.
func (k *clock) shiftOf(server string, now time.Time) (sum shift) {
	for _, s := range k.skews {
		if s.Process != "" && s.Process != server {
			continue
		}
		sum.skewed = true
		if s.Period == 0 || now.Sub(s.began)/s.Period%2 == 0 {
			sum.offset += s.Offset
		}
	}
	return sum
}

// set changes a skew, and returns the offset that a process then reads. That
// process is started beforehand, so it is treated just as a running server is.
func (k *clock) set(s wire.Skew) (read time.Duration, err error) {
	if s.Period != 0 && s.Period < wire.MinPeriod {
		return 0, fmt.Errorf("a clock cannot change more often than every %v", wire.MinPeriod)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.image == nil {
		k.image, err = vdso.Load()
		if err != nil {
			return 0, err
		}
	}
	reader, err := startReader(func(path string, argv []string, attr *syscall.ProcAttr) (*child, error) {
		return k.reaper.spawn("", path, argv, attr, k.preparation(s.Process))
	})
	if err != nil {
		return 0, fmt.Errorf("start a process to read the clock: %w", err)
	}
	defer reader.close()

	delete(k.skews, s.ID)
	if s.Offset != 0 {
		k.skews[s.ID] = skew{s, time.Now()}
	}
	if !k.tending {
		k.tending = true
		go k.tend()
	}
	now := time.Now()
	want := k.shiftOf(s.Process, now)
	// A process that is just starting, ending or reading the clock needs another try.
	for range 200 {
		err = k.sweep(func(c *child) shift {
			if c == reader.child {
				return want
			}
			return k.shiftOf(c.server, now)
		})
		if err == nil {
			return reader.confirm(want.offset)
		}
		time.Sleep(wire.MinPeriod)
	}
	return 0, fmt.Errorf("shift the clock: %w", err)
}

// tend makes a clock strobe, and catches the processes that have executed
// another program, which gives them a new vDSO.
func (k *clock) tend() {
	for going := true; going; {
		time.Sleep(wire.MinPeriod)
		k.mu.Lock()
		// Whatever fails is tried again on the next round.
		now := time.Now()
		_ = k.sweep(func(c *child) shift { return k.shiftOf(c.server, now) })
		k.tending = len(k.skews) > 0
		going = k.tending
		k.mu.Unlock()
	}
}

// errNeedsStop means that a process must be stopped for its change.
var errNeedsStop = errors.New("a process is running")

// stopTimeout is short, since a change that finds a process running is tried again.
const stopTimeout = 100 * time.Millisecond

// sweep gives every process in each child's tree the shift that is wanted for that child.
func (k *clock) sweep(want func(*child) shift) error {
	k.reaper.mu.Lock()
	trees, err := k.reaper.trees()
	k.reaper.mu.Unlock()
	errs := []error{err}
	for _, c := range k.reaper.living() {
		err := k.adjustTree(trees[c], want(c), false)
		if errors.Is(err, errNeedsStop) {
			err = k.adjustStopped(c, want(c))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (k *clock) adjustStopped(c *child, want shift) error {
	defer k.reaper.brake(c)()
	t, err := k.reaper.awaitStop(c, stopTimeout)
	if err != nil {
		return err
	}
	return k.adjustTree(t, want, true)
}

func (k *clock) adjustTree(t tree, want shift, stopped bool) error {
	var errs []error
	for _, pid := range t.pids() {
		if err := k.adjust(pid, want, stopped, k.attached); err != nil && alive(pid) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// adjust gives a process a shift. If that takes a write, it has asTracer make it.
// A kernel with PROC_MEM_FORCE_PTRACE lets only the tracer write to a process's code.
func (k *clock) adjust(pid int, want shift, stopped bool, asTracer func(pid int, write func() error) error) error {
	p, err := k.image.Open(pid)
	if err != nil {
		return err
	}
	defer discard(p)
	switch {
	case want.skewed && p.Hooked() && p.Shows(want.offset), !want.skewed && !p.Hooked():
		return nil
	case want.skewed && p.Hooked():
		return asTracer(pid, func() error { return p.Shift(want.offset) })
	case !stopped:
		return errNeedsStop
	case want.skewed:
		return asTracer(pid, func() error { return p.Hook(want.offset) })
	}
	return asTracer(pid, p.Unhook)
}

func (k *clock) attached(pid int, write func() error) error {
	k.reaper.mu.Lock()
	defer k.reaper.mu.Unlock()
	return k.reaper.tracer.Attached(pid, write)
}

// spawn starts a child whose clock is right from its first instruction.
func (k *clock) spawn(server, path string, argv []string, attr *syscall.ProcAttr) (*child, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.reaper.spawn(server, path, argv, attr, k.preparation(server))
}

// preparation returns what sets the clock of a server that is starting, or nil if it has the true time.
func (k *clock) preparation(server string) func(pid int) error {
	if !k.shiftOf(server, time.Now()).skewed {
		return nil
	}
	// The thread that starts a child traces it until it is prepared.
	directly := func(_ int, write func() error) error { return write() }
	return func(pid int) error { return k.adjust(pid, k.shiftOf(server, time.Now()), true, directly) }
}
