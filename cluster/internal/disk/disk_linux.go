package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Disk is the shadow of one data directory.
type Disk struct {
	// dir is the data directory's parent, since a server may create or replace the directory itself.
	dir, name string
	devices   []uint64
	processes func() []int
	handlers  map[int32]rule
	code      []unix.SockFilter

	mu     sync.Mutex
	root   *inode
	inodes map[inodeKey]*inode
	// namesChanged is set if an entry of any directory may differ from the shadow's.
	namesChanged bool
	unfinished   map[uint32]unfinishedCall
	// syncs counts those of the directory's files.
	syncs int
	// blind says why the shadow may lack something that was synced. Such a disk cannot be cut.
	blind  error
	faults faults
}

// New shadows a directory, which need not exist yet, and takes what is in it now
// for synced. The function lists the processes that may have its files open.
func New(dir string, processes func() []int) (*Disk, error) {
	d := &Disk{
		dir: filepath.Dir(dir), name: filepath.Base(dir), processes: processes,
		unfinished: map[uint32]unfinishedCall{}, faults: newFaults(),
	}
	d.handlers = d.rules()
	if d.handlers == nil {
		return nil, fmt.Errorf("that works only on amd64, and this is %s", runtime.GOARCH)
	}
	d.code = program(d.handlers)
	// The directory, and volumes in it, may be file systems of their own.
	volumes, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range append(volumes, d.dir, dir) {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil {
			d.devices = append(d.devices, stat.Dev)
		}
	}
	d.reset()
	return d, cmp.Or(d.blind, d.probe())
}

// probe checks that a sync is seen, and that it then succeeds.
func (d *Disk) probe() error {
	var synced error
	err := d.Intercept(func() { synced = syncPath(d.dir) })
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := cmp.Or(err, synced, d.blind); err != nil {
		return err
	}
	if d.syncs == 0 {
		return errors.New("a sync was not intercepted")
	}
	return nil
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer discard(f)
	return f.Sync()
}

// Intercept calls f on a thread whose file operations the Disk follows, as it
// does those of every process that f starts.
func (d *Disk) Intercept(f func()) error { return onFilteredThread(d.code, d.handle, f) }

// WriteBack makes everything durable, as the kernel does after a while. It also
// takes in changes that were made outside Intercept.
func (d *Disk) WriteBack() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.commitAll()
}

// Keep makes durable every name, and the files at or below a path, which were changed outside Intercept.
func (d *Disk) Keep(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.namesChanged = true
	d.commitNames()
	for _, n := range d.inodes {
		if n.isDir() {
			d.commit(n)
		}
	}
	// What has been removed needs no more than its name.
	_ = filepath.WalkDir(path, func(below string, _ fs.DirEntry, _ error) error {
		if n := d.inodeAt(below); n != nil {
			n.followed = false
			d.commit(n)
		}
		return nil
	})
}

// reset starts afresh from what the directory holds.
func (d *Disk) reset() {
	d.forgetAll()
	d.root = d.inodeAt(d.dir)
	if d.root == nil {
		d.noteBlind(fmt.Errorf("%s is not there", d.dir))
		d.root = &inode{}
	}
	d.commitAll()
}

func (d *Disk) forgetAll() {
	for _, n := range d.inodes {
		n.close()
	}
	d.inodes = map[inodeKey]*inode{}
}

// Close lets go of the directory's files. No process may be left under Intercept.
func (d *Disk) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forgetAll()
}

func (d *Disk) commitAll() {
	d.namesChanged = true
	d.commitNames()
	for _, n := range d.inodes {
		n.followed = false
		d.commit(n)
	}
}

// commit makes one file's content, or one directory's entries, durable. It follows commitNames.
func (d *Disk) commit(n *inode) {
	switch {
	case n.live == nil:
	case n.isDir():
		n.synced = n.journaled
	case n.isRegular():
		d.noteBlind(n.commit(n.changes(d.processes)))
	}
}

func (d *Disk) noteBlind(err error) { d.blind = cmp.Or(d.blind, err) }

// Cut loses what was not synced. No process may be left under Intercept.
func (d *Disk) Cut(cut wire.PowerCut) (wire.Loss, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.noteUnfinished()
	d.noteBlind(d.checkDevices(d.dir))
	if d.blind != nil {
		return wire.Loss{}, fmt.Errorf("%w: %s", wire.ErrUntracked, d.blind.Error())
	}
	defer d.reset()
	return d.restore(cut)
}

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }

// nameless is how long a file that never had a name is kept in mind, in case it gets one.
const nameless = time.Minute
