//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"
	"strconv"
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

func (k *clock) offset() (sum time.Duration) {
	for _, s := range k.skews {
		if s.Period == 0 || time.Since(s.began)/s.Period%2 == 0 {
			sum += s.Offset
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
		if k.image, err = vdso.Load(); err != nil {
			return 0, err
		}
	}
	reader, err := startReader(k.spawnLocked)
	if err != nil {
		return 0, fmt.Errorf("start a process to read the clock: %w", err)
	}
	defer reader.close()

	if delete(k.skews, s.ID); s.Offset != 0 {
		k.skews[s.ID] = skew{s, time.Now()}
	}
	if !k.tending {
		k.tending = true
		go k.tend()
	}
	offset := k.offset()
	// A process that is just starting, ending or reading the clock needs another try.
	for range 200 {
		if err = k.sweep(offset); err == nil {
			return reader.confirm(offset)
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
		_ = k.sweep(k.offset())
		k.tending = len(k.skews) > 0
		going = k.tending
		k.mu.Unlock()
	}
}

// errNeedsStop means that a process must be stopped for its change.
var errNeedsStop = errors.New("a process is running")

// sweep brings every process in the children's groups to the offset.
func (k *clock) sweep(offset time.Duration) error {
	var errs []error
	for _, c := range k.reaper.living() {
		err := k.adjustGroup(c.pid, offset, false)
		if errors.Is(err, errNeedsStop) {
			release := k.reaper.brake(c)
			if err = vdso.ErrBusy; awaitGroupStop(c.pid) {
				err = k.adjustGroup(c.pid, offset, true)
			}
			release()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (k *clock) adjustGroup(group int, offset time.Duration, stopped bool) error {
	var errs []error
	for _, pid := range membersOf(group) {
		errs = append(errs, k.adjust(pid, offset, stopped))
	}
	return errors.Join(errs...)
}

func (k *clock) adjust(pid int, offset time.Duration, stopped bool) error {
	p, err := k.image.Open(pid)
	if err != nil {
		if _, alive := threadStates(pid); !alive {
			return nil
		}
		return err
	}
	defer discard(p)
	switch skewed := len(k.skews) > 0; {
	case skewed && p.Hooked():
		return p.Shift(offset)
	case !skewed && !p.Hooked():
		return nil
	case !stopped:
		return errNeedsStop
	case skewed:
		return p.Hook(offset)
	}
	return p.Unhook()
}

// spawn starts a child whose clock is right from its first instruction.
func (k *clock) spawn(path string, argv []string, attr *syscall.ProcAttr) (*child, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.spawnLocked(path, argv, attr)
}

func (k *clock) spawnLocked(path string, argv []string, attr *syscall.ProcAttr) (*child, error) {
	if len(k.skews) == 0 {
		return k.reaper.spawn(path, argv, attr, nil)
	}
	return k.reaper.spawn(path, argv, attr, func(pid int) error { return k.adjust(pid, k.offset(), true) })
}

func membersOf(group int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if its, err := syscall.Getpgid(pid); err == nil && its == group {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// awaitGroupStop gives up soon, since a parent in vfork cannot stop until its child goes on.
func awaitGroupStop(group int) bool {
	for range 100 {
		running := false
		for _, pid := range membersOf(group) {
			stopped, alive := threadStates(pid)
			running = running || alive && !stopped
		}
		if !running {
			return true
		}
		time.Sleep(time.Millisecond)
	}
	return false
}
