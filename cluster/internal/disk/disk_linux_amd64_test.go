package disk

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/expect"
)

var seeds = flag.Int("seeds", 60, "how many random histories of file operations to try")

// newDisk shadows an empty directory in memory, as a node's is.
func newDisk(t testing.TB) (*Disk, string) {
	t.Helper()
	parent, err := os.MkdirTemp("/dev/shm", "sunder-disk-")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(parent) })
	dir := filepath.Join(parent, "data")
	expect.NoError(t, os.Mkdir(dir, 0o700))
	d, err := New(dir, func() []int { return []int{os.Getpid()} })
	expect.NoError(t, err)
	t.Cleanup(d.Close)
	return d, dir
}

func intercept(t testing.TB, d *Disk, f func() error) {
	t.Helper()
	var err error
	expect.NoError(t, d.Intercept(func() { err = f() }))
	expect.NoError(t, err)
}

func cut(t *testing.T, d *Disk) wire.Loss {
	t.Helper()
	loss, err := d.Cut(wire.PowerCut{})
	expect.NoError(t, err)
	return loss
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

// withFile opens a file, which it creates if need be, for as long as f runs.
func withFile(path string, flags int, f func(fd int) error) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|flags, 0o640)
	if err != nil {
		return err
	}
	return errors.Join(f(int(file.Fd())), file.Close())
}

func write(fd int, text string) error {
	_, err := unix.Write(fd, []byte(text))
	return err
}

func writeAndSync(path, text string) error {
	return withFile(path, 0, func(fd int) error { return errors.Join(write(fd, text), unix.Fsync(fd)) })
}

func TestEachWayToSyncKeepsTheData(t *testing.T) {
	for name, keep := range map[string]func(path string) error{
		"O_DSYNC, and a rename": func(path string) error {
			err := withFile(path+".new", unix.O_DSYNC, func(fd int) error { return write(fd, "kept") })
			return errors.Join(err, os.Rename(path+".new", path))
		},
		"RWF_DSYNC": func(path string) error {
			return withFile(path, 0, func(fd int) error {
				_, err := unix.Pwritev2(fd, [][]byte{[]byte("kept")}, 0, unix.RWF_DSYNC)
				return err
			})
		},
		"msync": func(path string) error {
			return withFile(path, 0, func(fd int) error {
				err := unix.Ftruncate(fd, 4)
				memory, failed := unix.Mmap(fd, 0, 4, unix.PROT_WRITE, unix.MAP_SHARED)
				copy(memory, "kept")
				return errors.Join(err, failed, unix.Msync(memory, unix.MS_SYNC), unix.Munmap(memory))
			})
		},
		"syncfs": func(path string) error {
			return withFile(path, 0, func(fd int) error { return errors.Join(write(fd, "kept"), unix.Syncfs(fd)) })
		},
		"a sync by a child": func(path string) error {
			return errors.Join(os.WriteFile(path, []byte("kept"), 0o600), exec.Command("sync", path).Run())
		},
		"a sync before the file has a name": func(path string) error {
			fd, err := unix.Open(filepath.Dir(path), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
			return errors.Join(err, write(fd, "kept"), unix.Fsync(fd),
				unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW),
				unix.Close(fd), syncPath(filepath.Dir(path)))
		},
		"a sync outside the directory": func(path string) error {
			outside := filepath.Dir(path) + ".new"
			return errors.Join(writeAndSync(outside, "kept"), os.Rename(outside, path), syncPath(filepath.Dir(path)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, dir := newDisk(t)
			intercept(t, d, func() error { return keep(filepath.Join(dir, "file")) })
			cut(t, d)
			wantContent(t, filepath.Join(dir, "file"), "kept")
		})
	}
}

func TestAWriteBackKeepsWhatWasNeverSynced(t *testing.T) {
	d, dir := newDisk(t)
	path := filepath.Join(dir, "file")
	intercept(t, d, func() error { return os.WriteFile(path, []byte("old"), 0o600) })
	d.WriteBack()
	intercept(t, d, func() error { return os.WriteFile(path, []byte("newer"), 0o600) })
	if loss := cut(t, d); loss.Pages != 1 || !slices.Equal(loss.Files, []string{"file"}) {
		t.Errorf("the loss is %+v", loss)
	}
	wantContent(t, path, "old")
	if loss := cut(t, d); loss.Pages+len(loss.Files)+len(loss.Names) > 0 {
		t.Errorf("a second cut lost %+v", loss)
	}
}

func TestWhatComesBackHasItsModeAndItsLinks(t *testing.T) {
	d, dir := newDisk(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	intercept(t, d, func() error {
		return errors.Join(os.Mkdir(in("d"), 0o700), os.Symlink("d/a", in("link")), writeAndSync(in("d/a"), "a"), os.Chmod(in("d/a"), 0o750),
			os.Link(in("d/a"), in("b")), syncPath(dir), os.RemoveAll(dir))
	})
	cut(t, d)
	wantContent(t, in("link"), "a")
	a, err := os.Stat(in("d/a"))
	expect.NoError(t, err)
	b, err := os.Stat(in("b"))
	if err != nil || !os.SameFile(a, b) || a.Mode() != 0o750 {
		t.Errorf("the mode is %v, and the hard link is %v (%v)", a.Mode(), b, err)
	}
}

// Each thread has a part of one large file to itself, and every sync is of the whole file.
func TestThreadsThatRaceLoseNothingThatWasSynced(t *testing.T) {
	const threads, records, size = 4, 300, 1000
	d, dir := newDisk(t)
	path := filepath.Join(dir, "file")
	expect.NoError(t, os.WriteFile(path, bytes.Repeat([]byte{0xff}, threads*records*size), 0o600))
	d.WriteBack()
	want := make([]byte, threads*records*size)
	var all errgroup.Group
	for thread := range threads {
		all.Go(func() (err error) {
			refused := d.Intercept(func() {
				err = withFile(path, 0, func(fd int) (err error) {
					for i := 0; i < records && err == nil; i++ {
						at := (thread*records + i*7%records) * size
						record := want[at : at+size]
						copy(record, fmt.Sprint("record ", thread, i))
						if thread%2 == 0 {
							_, err = unix.Pwrite(fd, record, int64(at))
						} else {
							_, err = unix.Seek(fd, int64(at), io.SeekStart)
							err = errors.Join(err, write(fd, string(record)))
						}
						err = errors.Join(err, unix.Fdatasync(fd))
					}
					return err
				})
			})
			return errors.Join(refused, err)
		})
	}
	expect.NoError(t, all.Wait())
	loss := cut(t, d)
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("synced records are gone: %+v (%v)", loss, err)
	}
}

func TestASyncThatFailsOrHangsKeepsNothing(t *testing.T) {
	d, dir := newDisk(t)
	path := filepath.Join(dir, "file")
	intercept(t, d, func() error { return writeAndSync(path, "1") })

	d.BeginFault(wire.SyncFault{ID: 1, Fail: true})
	intercept(t, d, func() error {
		if err := writeAndSync(path, "2"); !errors.Is(err, unix.EIO) {
			return fmt.Errorf("the sync returned %w", err)
		}
		return nil
	})
	d.EndFault(1)
	cut(t, d)
	wantContent(t, path, "1")

	d.BeginFault(wire.SyncFault{ID: 2, Hang: true})
	var writer sync.WaitGroup
	var err error
	writer.Go(func() { _ = d.Intercept(func() { err = writeAndSync(path, "3") }) })
	for d.Met(2) == 0 {
		time.Sleep(time.Millisecond)
	}
	cut(t, d)
	wantContent(t, path, "1")
	d.EndFault(2)
	writer.Wait()
	expect.NoError(t, err)
}

func TestDelaysAddUp(t *testing.T) {
	d, dir := newDisk(t)
	d.BeginFault(wire.SyncFault{ID: 1, Delay: 30 * time.Millisecond})
	d.BeginFault(wire.SyncFault{ID: 2, Delay: 50 * time.Millisecond})
	began := time.Now()
	intercept(t, d, func() error { return writeAndSync(filepath.Join(dir, "file"), "late") })
	if took := time.Since(began); took < 80*time.Millisecond || d.Met(1) != 1 {
		t.Errorf("the sync took %v, and the first fault met %d", took, d.Met(1))
	}
	cut(t, d)
	wantContent(t, filepath.Join(dir, "file"), "late")
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	d, _ := newDisk(t)
	intercept(t, d, func() error {
		for _, number := range []uintptr{unix.SYS_IO_SETUP, unix.SYS_IO_URING_SETUP, unix.SYS_OPENAT2} {
			if _, _, errno := unix.Syscall(number, 0, 0, 0); errno != unix.ENOSYS {
				return fmt.Errorf("call %d returned %w", number, errno)
			}
		}
		return nil
	})
	d.noteBlind(os.ErrPermission)
	if _, err := d.Cut(wire.PowerCut{}); !errors.Is(err, wire.ErrUntracked) {
		t.Errorf("the cut of a disk that has missed something returned %v", err)
	}
}

// BenchmarkSyncOnePage shows that the cost of a sync does not grow with the file.
func BenchmarkSyncOnePage(b *testing.B) {
	const syncs = 20000
	for _, how := range []string{"pwrite", "seek"} {
		for _, mebibytes := range []int{16, 512} {
			b.Run(fmt.Sprintf("%s/%dMiB", how, mebibytes), func(b *testing.B) {
				d, dir := newDisk(b)
				page := bytes.Repeat([]byte{1}, pageSize)
				pages := mebibytes << 20 / pageSize
				expect.NoError(b, os.WriteFile(filepath.Join(dir, "file"), bytes.Repeat(page, pages), 0o600))
				d.WriteBack()
				intercept(b, d, func() error {
					return withFile(filepath.Join(dir, "file"), 0, func(fd int) error {
						// The first sync after an open compares the whole file.
						err := unix.Fdatasync(fd)
						began := time.Now()
						for i := 0; i < syncs*b.N && err == nil; i++ {
							at := int64(i*7919%pages) * pageSize
							page[i%pageSize]++
							if how == "pwrite" {
								_, err = unix.Pwrite(fd, page, at)
							} else {
								_, err = unix.Seek(fd, at, io.SeekStart)
								err = errors.Join(err, write(fd, string(page)))
							}
							err = errors.Join(err, unix.Fdatasync(fd))
						}
						b.ReportMetric(float64(time.Since(began).Microseconds())/float64(syncs*b.N), "µs/sync")
						return err
					})
				})
			})
		}
	}
}
