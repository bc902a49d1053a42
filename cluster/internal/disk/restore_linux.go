package disk

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// restoration makes the directory what the disk holds after one cut.
type restoration struct {
	wire.PowerCut
	disk *Disk
	rand *rand.Rand
	loss wire.Loss
	// placed has a path for each inode that is where it belongs, and missing lists the other entries.
	placed  map[*inode]string
	missing []entry
	settled map[*inode]bool
}

type entry struct {
	path  string
	inode *inode
}

func (d *Disk) restore(cut wire.PowerCut) (wire.Loss, error) {
	r := &restoration{PowerCut: cut, disk: d, rand: rand.New(rand.NewPCG(cut.Seed, 0)), placed: map[*inode]string{}, settled: map[*inode]bool{}}
	switch {
	case cut.Torn && r.rand.IntN(2) == 0:
		// The journal was written in time, and the pages were not.
		d.commitNames()
		r.StrictNames = false
	case !cut.StrictNames && slices.ContainsFunc(slices.Collect(maps.Values(d.inodes)), func(n *inode) bool { return n.writesThrough }):
		// Any write to such a file is a sync, and there may have been one just now.
		d.commitNames()
	}
	if err := r.settleContents(d.root, d.dir); err != nil {
		return r.loss, err
	}
	err := r.removeExtra(d.root, d.dir)
	for i := 0; err == nil && i < len(r.missing); i++ {
		err = r.create(r.missing[i])
	}
	return r.loss, err
}

// entries lists what a directory durably holds, in the order of the names, so that the seed decides the outcome.
func (r *restoration) entries(dir *inode, path string) (entries []entry) {
	durable := dir.journaled
	if r.StrictNames {
		durable = dir.synced
	}
	for _, name := range slices.Sorted(maps.Keys(durable)) {
		entries = append(entries, entry{filepath.Join(path, name), durable[name]})
	}
	return entries
}

func (r *restoration) relative(path string) string {
	return cmp.Or(path[min(len(path), len(filepath.Join(r.disk.dir, r.disk.name))+1):], ".")
}

// settleContents gives each durable file, and its shadow, the content that survives.
func (r *restoration) settleContents(n *inode, path string) error {
	if r.settled[n] {
		return nil
	}
	r.settled[n] = true
	for _, e := range r.entries(n, path) {
		if err := r.settleContents(e.inode, e.path); err != nil {
			return err
		}
	}
	switch {
	case !n.isRegular() || n.live == nil:
		return nil
	case n.writesThrough:
		return n.commit([]span{everything})
	}
	return r.settleFile(n, path)
}

func (r *restoration) settleFile(n *inode, path string) error {
	liveSize, err := n.liveSize()
	if err != nil {
		return err
	}
	syncedSize, size := n.size, r.survivingSize(n.size, liveSize)
	var lost []int64
	err = n.differences(span{0, max(liveSize, size)}, func(index int64, live []byte) {
		from, to := index*pageSize, (index+1)*pageSize
		var survives bool
		switch {
		case !r.Torn || from >= size:
		case size > syncedSize && to > syncedSize:
			// As on ext4, a file's length does not get ahead of its data.
			survives = true
		case size > liveSize && to > liveSize:
			// The truncation is lost, and with it the zeros that it left.
		default:
			survives = r.rand.IntN(2) == 0
		}
		if survives {
			n.setPage(index, live)
			r.loss.KeptPages++
		} else {
			lost = append(lost, index)
		}
	})
	n.resize(size)
	if err != nil || len(lost) == 0 && size == liveSize {
		return err
	}
	r.loss.Pages += len(lost)
	r.loss.Files = append(r.loss.Files, r.relative(path))
	return n.writeTo(fmt.Sprintf("/proc/self/fd/%d", n.live.Fd()), 0, lost)
}

// survivingSize is the synced size, the present one or, for a file that has grown, the end of a page between them.
func (r *restoration) survivingSize(synced, live int64) int64 {
	switch {
	case !r.Torn || synced == live || r.rand.IntN(3) == 0:
		return synced
	case live < synced || r.rand.IntN(2) == 0:
		return live
	}
	return max(synced, (synced+r.rand.Int64N(live-synced))/pageSize*pageSize)
}

// writeTo gives a file the shadow's size, and some of its pages.
func (n *inode) writeTo(path string, flags int, indexes []int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	err = f.Truncate(n.size)
	for _, index := range indexes {
		if from := index * pageSize; err == nil && from < n.size {
			_, err = f.WriteAt(n.page(index)[:min(pageSize, n.size-from)], from)
		}
	}
	return errors.Join(err, f.Close())
}

// removeExtra removes the entries that the directory does not durably have, and lists those that it lacks.
func (r *restoration) removeExtra(dir *inode, path string) error {
	durable := r.entries(dir, path)
	for _, name := range r.disk.list(path) {
		present := entry{path: filepath.Join(path, name)}
		var stat unix.Stat_t
		if unix.Lstat(present.path, &stat) != nil {
			continue
		}
		// A special file stays, unless it has taken a durable name.
		if isSpecial(&stat) && !slices.ContainsFunc(durable, func(e entry) bool { return e.path == present.path }) {
			continue
		}
		present.inode = r.disk.inodes[keyOf(&stat)]
		i := slices.Index(durable, present)
		var err error
		if i < 0 {
			r.loss.Names = append(r.loss.Names, r.relative(present.path))
			err = os.RemoveAll(present.path)
		} else {
			durable = slices.Delete(durable, i, i+1)
			r.placed[present.inode] = present.path
		}
		if i >= 0 && present.inode.isDir() {
			err = r.removeExtra(present.inode, present.path)
		}
		if err != nil {
			return err
		}
	}
	for _, e := range durable {
		if name := r.relative(e.path); !slices.Contains(r.loss.Names, name) {
			r.loss.Names = append(r.loss.Names, name)
		}
	}
	r.missing = append(r.missing, durable...)
	return nil
}

// create brings back an entry whose removal, or renaming, was not synced.
func (r *restoration) create(e entry) error {
	n := e.inode
	other, exists := r.placed[n]
	var err error
	switch {
	case exists && n.isDir():
		// It was moved, and only one of the two directories was synced. It cannot be in both.
		return nil
	case exists:
		return os.Link(other, e.path)
	case n.isDir():
		err = os.Mkdir(e.path, 0o700)
		r.missing = append(r.missing, r.entries(n, e.path)...)
	case n.isLink():
		err = os.Symlink(n.target, e.path)
	default:
		// The disk may not have room for both the deleted file and its copy.
		n.close()
		err = n.writeTo(e.path, os.O_CREATE|os.O_EXCL, n.pagesIn(everything))
	}
	r.placed[n] = e.path
	if err == nil {
		err = os.Lchown(e.path, int(n.uid), int(n.gid))
	}
	if err != nil || n.isLink() {
		return err
	}
	return os.NewSyscallError("chmod", unix.Chmod(e.path, n.mode&^unix.S_IFMT))
}
