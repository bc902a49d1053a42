package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/expect"
)

// modelFile is a file or a directory as the oracle knows it.
type modelFile struct {
	now, synced []byte
	// entries is nil for a file. ownSync is what a directory held at its own last sync, and anySync at anybody's.
	entries, ownSync, anySync map[string]*modelFile
	handles                   []*os.File
}

// model does random file operations, on a real directory and in memory.
type model struct {
	rand  *rand.Rand
	disk  *Disk
	dir   string
	root  *modelFile
	all   []*modelFile
	trace []string
}

type modelPath struct {
	path, name   string
	parent, file *modelFile
}

// paths lists a tree, parents first. The function picks a directory's entries.
func paths(dir *modelFile, path string, entries func(*modelFile) map[string]*modelFile) (all []modelPath) {
	for _, name := range slices.Sorted(maps.Keys(entries(dir))) {
		f := entries(dir)[name]
		all = append(all, modelPath{filepath.Join(path, name), name, dir, f})
		all = append(all, paths(f, filepath.Join(path, name), entries)...)
	}
	return all
}

func present(f *modelFile) map[string]*modelFile { return f.entries }

func (m *model) pick(directory bool) (modelPath, bool) {
	all := append(paths(m.root, m.dir, present), modelPath{path: m.dir, file: m.root})
	all = slices.DeleteFunc(all, func(p modelPath) bool { return (p.file.entries != nil) != directory })
	if len(all) == 0 {
		return modelPath{}, false
	}
	return all[m.rand.IntN(len(all))], true
}

func (m *model) bytes(most int) []byte {
	data := make([]byte, 1+m.rand.IntN(most))
	if m.rand.IntN(8) > 0 {
		_, _ = rand.NewChaCha8([32]byte{byte(m.rand.Int()), byte(m.rand.Int()), byte(m.rand.Int())}).Read(data)
	}
	return data
}

func (f *modelFile) resize(size int) {
	f.now = append(f.now, make([]byte, max(0, size-len(f.now)))...)[:size]
}

func (f *modelFile) write(at int, data []byte) {
	f.resize(max(len(f.now), at+len(data)))
	copy(f.now[at:], data)
}

func (m *model) sync(files ...*modelFile) {
	for _, f := range m.all {
		f.anySync = maps.Clone(f.entries)
	}
	for _, f := range files {
		f.synced, f.ownSync = slices.Clone(f.now), maps.Clone(f.entries)
	}
}

func (m *model) note(format string, args ...any) {
	m.trace = append(m.trace, fmt.Sprintf(format, args...))
}

func (m *model) step() error {
	p, ok := m.pick(false)
	if !ok || m.rand.IntN(6) == 0 {
		return m.changeNames(p)
	}
	f := p.file
	if len(f.handles) == 0 || m.rand.IntN(25) == 0 {
		flags := []int{0, 0, 0, 0, os.O_APPEND, os.O_TRUNC}[m.rand.IntN(6)]
		m.note("open %s with %#x", p.path, flags)
		h, err := os.OpenFile(p.path, os.O_RDWR|flags, 0)
		f.handles = append(f.handles, h)
		if flags == os.O_TRUNC {
			f.resize(0)
		}
		return err
	}
	return m.changeContent(f, m.rand.IntN(len(f.handles)))
}

func (m *model) changeContent(f *modelFile, handle int) error {
	h, at, data := f.handles[handle], m.rand.IntN(len(f.now)+pageSize), m.bytes(3*pageSize)
	fd := int(h.Fd())
	flags, err := unix.FcntlInt(h.Fd(), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	kind := m.rand.IntN(30)
	m.note("operation %d on %s through descriptor %d, at %d with %d bytes", kind, h.Name(), fd, at, len(data))
	if flags&unix.O_APPEND != 0 && kind < 11 {
		at = len(f.now)
	}
	switch {
	case kind < 7:
		offset, _ := h.Seek(0, io.SeekCurrent)
		if flags&unix.O_APPEND == 0 {
			at = int(offset)
		}
		_, err = h.Write(data)
		f.write(at, data)
	case kind < 10:
		_, err = unix.Pwrite(fd, data, int64(at))
		f.write(at, data)
	case kind < 11:
		_, err = unix.Pwritev(fd, [][]byte{data[:len(data)/2], data[len(data)/2:]}, int64(at))
		f.write(at, data)
	case kind < 14:
		_, err = h.Seek(int64(at), io.SeekStart)
	case kind < 15:
		offset, _ := h.Seek(0, io.SeekCurrent)
		whence := 1 + m.rand.IntN(2)
		_, err = h.Seek(int64(at)-[]int64{0, offset, int64(len(f.now))}[whence], whence)
	case kind < 16:
		size := max(0, len(f.now)+m.rand.IntN(6*pageSize)-3*pageSize)
		err = h.Truncate(int64(size))
		f.resize(size)
	case kind < 17:
		err = unix.Fallocate(fd, 0, int64(at), int64(len(data)))
		f.resize(max(len(f.now), at+len(data)))
	case kind < 18:
		err = unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(at), int64(len(data)))
		clear(f.now[min(at, len(f.now)):min(at+len(data), len(f.now))])
	case kind < 19:
		// It starts the writing, and promises nothing.
		err = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	case kind < 20:
		err = m.shuffleHandles(f, handle)
	case kind < 21 && m.rand.IntN(4) == 0 && at+len(data) <= len(f.now):
		err = writeMapped(fd, at, data)
		f.write(at, data)
	default:
		err = errors.Join(unix.Fdatasync(fd), m.checkShadow(f, fd))
		m.sync(f)
	}
	return err
}

// checkShadow looks at a file that has just been synced. By the time of the cut,
// a sync that compared all of it would have hidden most mistakes in following its writes.
func (m *model) checkShadow(f *modelFile, fd int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	m.disk.mu.Lock()
	defer m.disk.mu.Unlock()
	n := m.disk.inodes[keyOf(&stat)]
	same := n != nil && n.size == int64(len(f.now))
	for at := 0; same && at < len(f.now); at += pageSize {
		same = bytes.HasPrefix(n.page(int64(at/pageSize)), f.now[at:min(at+pageSize, len(f.now))])
	}
	if !same {
		return fmt.Errorf("the shadow differs from the file, after:\n%s", strings.Join(m.trace, "\n"))
	}
	return nil
}

// shuffleHandles closes a descriptor, duplicates it, or both.
func (m *model) shuffleHandles(f *modelFile, handle int) error {
	h := f.handles[handle]
	if m.rand.IntN(3) > 0 {
		fd, err := unix.FcntlInt(h.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		f.handles = append(f.handles, os.NewFile(uintptr(fd), h.Name()))
	}
	if m.rand.IntN(2) == 0 {
		return nil
	}
	f.handles = slices.Delete(f.handles, handle, handle+1)
	return h.Close()
}

// writeMapped maps a file for reading, and only then makes it writable.
func writeMapped(fd, at int, data []byte) error {
	memory, err := unix.Mmap(fd, 0, at+len(data), unix.PROT_READ, unix.MAP_SHARED)
	if err == nil {
		err = unix.Mprotect(memory, unix.PROT_WRITE)
	}
	if err != nil {
		return err
	}
	copy(memory[at:], data)
	return unix.Munmap(memory)
}

// changeNames takes a file, unless there is none.
func (m *model) changeNames(p modelPath) error {
	dir, _ := m.pick(true)
	name := fmt.Sprint("f", m.rand.IntN(3))
	path, taken := filepath.Join(dir.path, name), dir.file.entries[name]
	kind := m.rand.IntN(10)
	m.note("naming %d from %s to %s", kind, p.path, path)
	switch {
	case taken == nil && (p.file == nil || kind < 2):
		f := &modelFile{now: m.bytes(100)}
		// Only the changes to a large file are followed one by one.
		if m.rand.IntN(3) > 0 {
			f.now = append(f.now, bytes.Repeat([]byte{1}, 2*smallFile*pageSize)...)
		}
		dir.file.entries[name], m.all = f, append(m.all, f)
		return os.WriteFile(path, f.now, 0o600)
	case p.file == nil:
	case kind < 3:
		name = fmt.Sprint("d", len(m.all))
		f := &modelFile{entries: map[string]*modelFile{}}
		dir.file.entries[name], m.all = f, append(m.all, f)
		return os.Mkdir(filepath.Join(dir.path, name), 0o700)
	case kind < 5 && taken != p.file:
		delete(p.parent.entries, p.name)
		dir.file.entries[name] = p.file
		return os.Rename(p.path, path)
	case kind < 6 && taken == nil:
		dir.file.entries[name] = p.file
		return os.Link(p.path, path)
	case kind < 7:
		delete(p.parent.entries, p.name)
		return os.Remove(p.path)
	case kind < 8 && dir.parent != nil && len(dir.file.entries) == 0:
		delete(dir.parent.entries, dir.name)
		return os.Remove(dir.path)
	}
	m.sync(dir.file)
	return syncPath(dir.path)
}

// judge returns how the directory differs from what the oracle allows, if the names are those that the function picks.
func (m *model) judge(torn bool, entries func(*modelFile) map[string]*modelFile) error {
	want := map[string]*modelFile{}
	for _, p := range paths(m.root, m.dir, entries) {
		want[p.path] = p.file
	}
	err := filepath.WalkDir(m.dir, func(path string, e fs.DirEntry, err error) error {
		f := want[path]
		delete(want, path)
		switch {
		case err != nil || path == m.dir:
			return err
		case f == nil || e.IsDir() != (f.entries != nil):
			return fmt.Errorf("%s should not be there", path)
		case e.IsDir():
			return nil
		}
		got, err := os.ReadFile(path)
		if err == nil && !bytes.Equal(got, f.synced) && (!torn || !f.mayHold(got)) {
			err = fmt.Errorf("%s has %d bytes, which cannot come from the %d that were synced and the %d that it had last", path, len(got), len(f.synced), len(f.now))
		}
		return err
	})
	if err == nil && len(want) > 0 {
		err = fmt.Errorf("%s are missing", slices.Sorted(maps.Keys(want)))
	}
	return err
}

// mayHold reports whether the length lies between the synced one and the last, and each page is one or the other.
func (f *modelFile) mayHold(got []byte) bool {
	if len(got) < min(len(f.synced), len(f.now)) || len(got) > max(len(f.synced), len(f.now)) {
		return false
	}
	padding := make([]byte, len(got))
	synced, now := slices.Concat(f.synced, padding), slices.Concat(f.now, padding)
	for at := 0; at < len(got); at += pageSize {
		page := got[at:min(at+pageSize, len(got))]
		if !bytes.HasPrefix(synced[at:], page) && !bytes.HasPrefix(now[at:], page) {
			return false
		}
	}
	return true
}

func TestACutLeavesWhatTheOracleAllows(t *testing.T) {
	var total wire.Loss
	for seed := range uint64(*seeds) {
		d, dir := newDisk(t)
		m := &model{rand: rand.New(rand.NewPCG(seed, 0)), disk: d, dir: dir, root: &modelFile{entries: map[string]*modelFile{}}}
		m.all = append(m.all, m.root)
		intercept(t, d, func() (err error) {
			for left := m.rand.IntN(300); left > 0 && err == nil; left-- {
				err = m.step()
			}
			return err
		})
		for _, f := range m.all {
			for _, h := range f.handles {
				expect.NoError(t, h.Close())
			}
		}
		cut := wire.PowerCut{Seed: seed, Torn: seed%2 == 0, StrictNames: seed%3 == 0}
		loss, err := d.Cut(cut)
		expect.NoError(t, err)
		err = m.judge(cut.Torn, func(f *modelFile) map[string]*modelFile {
			if cut.StrictNames {
				return f.ownSync
			}
			return f.anySync
		})
		if err != nil && (!cut.Torn || m.judge(true, present) != nil) {
			t.Fatalf("%+v: %v, after:\n%s", cut, err, strings.Join(m.trace, "\n"))
		}
		total.Pages, total.KeptPages, total.Names = total.Pages+loss.Pages, total.KeptPages+loss.KeptPages, append(total.Names, loss.Names...)
		d.Close()
		expect.NoError(t, os.RemoveAll(dir))
	}
	if total.Pages == 0 || total.KeptPages == 0 || len(total.Names) == 0 {
		t.Errorf("the cuts were too mild to show anything: %+v", total)
	}
}
