package disk

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// faults are those on a disk's syncs. Their delays add up.
type faults struct {
	active map[int]*fault
	// ended is closed, and replaced, when a fault ends.
	ended chan struct{}
	// began has the time at which each thread's held sync began. A signal makes a thread repeat
	// the call, and a starved server would never get through a delay that began anew each time.
	began map[uint32]time.Time
}

type fault struct {
	wire.SyncFault
	met int
}

func newFaults() faults {
	return faults{active: map[int]*fault{}, ended: make(chan struct{}), began: map[uint32]time.Time{}}
}

// BeginFault applies a fault to every sync from now on.
func (d *Disk) BeginFault(f wire.SyncFault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults.active[f.ID] = &fault{SyncFault: f}
}

// Met returns how many syncs a fault has met.
func (d *Disk) Met(id int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if f := d.faults.active[id]; f != nil {
		return f.met
	}
	return 0
}

// EndFault ends a fault, if there is one with the ID, and releases the syncs that it holds.
func (d *Disk) EndFault(id int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.faults.active, id)
	close(d.faults.ended)
	d.faults.ended = make(chan struct{})
	if len(d.faults.active) == 0 {
		clear(d.faults.began)
	}
}

// sync carries out a sync by calling commit, when and if the faults allow.
func (d *Disk) sync(c *call, commit func()) {
	d.syncs++
	if len(d.faults.active) == 0 {
		commit()
		return
	}
	began, repeated := d.faults.began[c.thread]
	if !repeated {
		began = time.Now()
		d.faults.began[c.thread] = began
		for _, f := range d.faults.active {
			f.met++
		}
	}
	c.held = true
	go d.hold(c, began, commit)
}

func (d *Disk) hold(c *call, began time.Time, commit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delay, fails := d.faults.sum()
	for time.Since(began) < delay {
		ended := d.faults.ended
		d.mu.Unlock()
		select {
		case <-ended:
		case <-time.After(delay - time.Since(began)):
		}
		d.mu.Lock()
		delay, fails = d.faults.sum()
	}
	if !c.waiting() {
		return
	}
	var answered bool
	if fails {
		answered = c.fail(unix.EIO)
	} else {
		commit()
		answered = c.proceed()
	}
	if answered {
		delete(d.faults.began, c.thread)
	}
}

// forEver is the delay of a sync that hangs.
const forEver = 365 * 24 * time.Hour

func (f *faults) sum() (delay time.Duration, fails bool) {
	for _, one := range f.active {
		delay += one.Delay
		fails = fails || one.Fail
		if one.Hang {
			delay = forEver
		}
	}
	return delay, fails
}
