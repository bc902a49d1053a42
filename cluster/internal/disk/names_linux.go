package disk

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

type inodeKey struct{ device, number uint64 }

func keyOf(stat *unix.Stat_t) inodeKey { return inodeKey{stat.Dev, stat.Ino} }

// inode is the shadow of a file, a directory or a symbolic link.
type inode struct {
	key            inodeKey
	mode, uid, gid uint32
	// live is the real one. Keeping it open keeps its number from being used again. It is nil once that is deleted.
	live  *os.File
	found time.Time
	named bool

	// journaled are a directory's entries at the last sync of anything, and synced those at its own last sync.
	// Neither map is ever changed, so they can be the same.
	journaled, synced map[string]*inode
	// target is where a symbolic link points.
	target string
	content
	writes
}

func (n *inode) isDir() bool     { return n.mode&unix.S_IFMT == unix.S_IFDIR }
func (n *inode) isRegular() bool { return n.mode&unix.S_IFMT == unix.S_IFREG }
func (n *inode) isLink() bool    { return n.mode&unix.S_IFMT == unix.S_IFLNK }

// isSpecial is true of a socket, a pipe or a device. They have no shadow, and a cut leaves them be.
func isSpecial(stat *unix.Stat_t) bool {
	kind := stat.Mode & unix.S_IFMT
	return kind != unix.S_IFDIR && kind != unix.S_IFREG && kind != unix.S_IFLNK
}

func (n *inode) close() {
	if n.live != nil {
		discard(n.live)
	}
	n.live = nil
}

// inodeAt follows symbolic links. It returns nil if there is nothing there that is on this disk.
func (d *Disk) inodeAt(path string) *inode {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return nil
	}
	return d.inodeWith(path, &stat)
}

// inodeWith returns the shadow of what is at a path, and makes an empty one for something new.
// It takes in files from outside the directory too, since a rename may bring them in.
func (d *Disk) inodeWith(path string, stat *unix.Stat_t) *inode {
	n := d.inodes[keyOf(stat)]
	if n == nil && slices.Contains(d.devices, stat.Dev) {
		n = d.open(path, stat)
	}
	if n != nil {
		n.mode, n.uid, n.gid = stat.Mode, stat.Uid, stat.Gid
	}
	return n
}

func (d *Disk) open(path string, stat *unix.Stat_t) *inode {
	n := &inode{key: keyOf(stat), mode: stat.Mode, found: time.Now()}
	flags := unix.O_RDONLY | unix.O_NONBLOCK
	switch {
	case n.isLink():
		flags = unix.O_PATH | unix.O_NOFOLLOW
		// If it has gone, the open fails too.
		n.target, _ = os.Readlink(path)
	case isSpecial(stat):
		return nil
	}
	live, err := os.OpenFile(path, flags, 0)
	if err != nil {
		if !isGone(err) {
			d.noteBlind(err)
		}
		return nil
	}
	var opened unix.Stat_t
	if unix.Fstat(int(live.Fd()), &opened) != nil || keyOf(&opened) != n.key {
		discard(live)
		return nil
	}
	n.live = live
	d.inodes[n.key] = n
	return n
}

// mostWalks is more than the renames that can be under way at once.
const mostWalks = 100

// commitNames records every directory's entries, as a journaling file system does at any sync.
func (d *Disk) commitNames() {
	d.noteUnfinished()
	if !d.namesChanged {
		return
	}
	d.namesChanged = false
	// A walk beside a rename may find the file in neither place, so it is repeated until two in a
	// row agree. No new rename begins meanwhile.
	d.walk(d.root, d.dir)
	for walks := 0; d.walk(d.root, d.dir); walks++ {
		if walks == mostWalks {
			d.noteBlind(fmt.Errorf("something that is not followed keeps changing %s", d.dir))
			break
		}
	}
	for key, n := range d.inodes {
		// A deleted file that stayed open would take up room on the disk.
		var stat unix.Stat_t
		if unix.Fstat(int(n.live.Fd()), &stat) == nil && stat.Nlink == 0 && (n.named || time.Since(n.found) > nameless) {
			if n.writesThrough && n.isRegular() {
				// Under strict names it may come back.
				d.noteBlind(n.commit([]span{everything}))
			}
			n.close()
			delete(d.inodes, key)
		}
	}
}

// walk reports whether it found a change.
func (d *Disk) walk(dir *inode, path string) (changed bool) {
	entries := map[string]*inode{}
	for _, name := range d.list(path) {
		below := filepath.Join(path, name)
		var stat unix.Stat_t
		if unix.Lstat(below, &stat) != nil {
			continue
		}
		n := d.inodeWith(below, &stat)
		if n == nil {
			continue
		}
		entries[name], n.named = n, true
		if n.isDir() && d.walk(n, below) {
			changed = true
		}
	}
	changed = changed || !maps.Equal(entries, dir.journaled)
	dir.journaled = entries
	return changed
}

// list returns the names in a directory. One that has gone meanwhile has none.
func (d *Disk) list(path string) (names []string) {
	if path == d.dir {
		return []string{d.name}
	}
	entries, err := os.ReadDir(path)
	if err != nil && !isGone(err) && !errors.Is(err, unix.ENOTDIR) {
		d.noteBlind(err)
	}
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// checkDevices returns an error if something below a directory is on a file system that is not followed.
func (d *Disk) checkDevices(dir string) error {
	for _, name := range d.list(dir) {
		path := filepath.Join(dir, name)
		var stat unix.Stat_t
		switch {
		case unix.Lstat(path, &stat) != nil || isSpecial(&stat):
		case !slices.Contains(d.devices, stat.Dev):
			return fmt.Errorf("%s is on a file system that was not there at the start", path)
		case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
			if err := d.checkDevices(path); err != nil {
				return err
			}
		}
	}
	return nil
}
