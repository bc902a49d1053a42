//go:build linux

package agent

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/disk"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

var errNotTracked = errors.New("the disk is not tracked")

// shadow follows what is synced in the data directory, once the controller has asked for one.
type shadow struct {
	dir    string
	reaper *reaper
	disk   atomic.Pointer[disk.Disk]
	// used is set by a server's start, and cleared when the controller changes the whole directory, as a wipe does.
	used atomic.Bool
}

func (s *shadow) begin(writeBack time.Duration) error {
	if s.disk.Load() != nil || len(s.reaper.living()) > 0 || writeBack <= 0 {
		return errors.New("a disk is tracked once, from before the first process, and with a time for its write-back")
	}
	d, err := disk.New(s.dir, s.otherProcesses)
	if err != nil {
		return err
	}
	s.disk.Store(d)
	go func() {
		for range time.Tick(writeBack) {
			// Once the power is gone nothing is written back, and a kill may be the first half of that.
			if s.serverRuns() {
				d.WriteBack()
			}
		}
	}()
	return nil
}

func (s *shadow) serverRuns() bool {
	return slices.ContainsFunc(s.reaper.living(), func(c *child) bool { return c.server != "" && !c.killed.Load() })
}

// otherProcesses does without the reaper's lock, which a thread that waits for the disk may hold.
func (s *shadow) otherProcesses() (pids []int) {
	procs, _ := s.reaper.proc.AllProcs()
	for _, p := range procs {
		if p.PID != os.Getpid() {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// intercept calls spawn so that the disk, if it is tracked, follows the new process.
// The name of the server is empty for a command.
func (s *shadow) intercept(server string, spawn func() (*child, error)) (c *child, err error) {
	d := s.disk.Load()
	if d == nil {
		return spawn()
	}
	// What commands have set up for the server, such as a file with its ID, is not the server's to sync.
	if server != "" && !s.used.Swap(true) {
		d.WriteBack()
	}
	refused := d.Intercept(func() { c, err = spawn() })
	return c, cmp.Or(refused, err)
}

// changed makes durable what the controller has changed at a path, as an operator's sync would.
func (s *shadow) changed(path string) {
	switch d := s.disk.Load(); {
	case d == nil:
	case within(s.dir, path):
		s.used.Store(false)
		d.WriteBack()
	case within(path, s.dir):
		// An adapter may write a file at every start, which must not save what the last life had not synced.
		d.Keep(path)
	}
}

// within reports whether a path is a directory, or below it.
func within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func (s *shadow) cut(cut wire.PowerCut) (wire.Loss, error) {
	d := s.disk.Load()
	if d == nil {
		return wire.Loss{}, errNotTracked
	}
	if slices.ContainsFunc(s.reaper.living(), func(c *child) bool { return c.server != "" }) {
		return wire.Loss{}, errors.New("cut the power: a server is still running")
	}
	return d.Cut(cut)
}

// with calls f on the disk, if it is tracked.
func (s *shadow) with(f func(*disk.Disk)) error {
	d := s.disk.Load()
	if d == nil {
		return errNotTracked
	}
	f(d)
	return nil
}

func (s *shadow) beginFault(f wire.SyncFault) error {
	return s.with(func(d *disk.Disk) { d.BeginFault(f) })
}

func (s *shadow) countSyncs(id int) (met int, err error) {
	err = s.with(func(d *disk.Disk) { met = d.Met(id) })
	return met, err
}

func (s *shadow) endFault(id int) error {
	return s.with(func(d *disk.Disk) { d.EndFault(id) })
}
