package disk

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/expect"
)

// largeFile makes a durable file that is large enough for its descriptors to be followed.
func largeFile(t *testing.T, d *Disk, dir string) string {
	t.Helper()
	path := filepath.Join(dir, "large")
	expect.NoError(t, os.WriteFile(path, bytes.Repeat([]byte{1}, 2*smallFile*pageSize), 0o600))
	d.WriteBack()
	return path
}

func wantNoLoss(t *testing.T, d *Disk) {
	t.Helper()
	if loss := cut(t, d); len(loss.Files)+len(loss.Names) > 0 {
		t.Errorf("everything was synced, and the cut lost %+v", loss)
	}
}

func TestWritesSurviveTheReuseOfTheirDescriptor(t *testing.T) {
	for name, replace := range map[string]func(from, to int) error{
		"dup2": syscall.Dup2,
		"fcntl": func(from, to int) error {
			closed := unix.Close(to)
			_, err := unix.FcntlInt(uintptr(from), unix.F_DUPFD_CLOEXEC, to)
			return errors.Join(closed, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, dir := newDisk(t)
			path := largeFile(t, d, dir)
			intercept(t, d, func() error {
				return withFile(path, 0, func(other int) error {
					// Nothing else in the process will take so high a number while it is free.
					var fd int
					err := withFile(path, 0, func(low int) (err error) {
						fd, err = unix.FcntlInt(uintptr(low), unix.F_DUPFD_CLOEXEC, 900)
						return err
					})
					return errors.Join(err, unix.Fsync(fd), write(fd, "kept"), replace(other, fd), unix.Fsync(fd), unix.Close(fd))
				})
			})
			wantNoLoss(t, d)
		})
	}
}

func TestWritesThroughAClosedDescriptorSurviveASyncOfAnother(t *testing.T) {
	d, dir := newDisk(t)
	path := largeFile(t, d, dir)
	intercept(t, d, func() error {
		return withFile(path, 0, func(other int) error {
			err := withFile(path, 0, func(fd int) error { return errors.Join(unix.Fsync(fd), write(fd, "kept")) })
			return errors.Join(err, unix.Fsync(other))
		})
	})
	wantNoLoss(t, d)
}

// A process whose first thread has exited lists no descriptors.
func TestWritesSurviveWhenNoDescriptorCanBeFound(t *testing.T) {
	d, dir := newDisk(t)
	d.processes = func() []int { return nil }
	path := largeFile(t, d, dir)
	intercept(t, d, func() error {
		return withFile(path, 0, func(fd int) error { return errors.Join(unix.Fsync(fd), write(fd, "kept"), unix.Fsync(fd)) })
	})
	wantNoLoss(t, d)
}

func TestAWriteThatEndsWhereTheSeekBeganSurvives(t *testing.T) {
	d, dir := newDisk(t)
	path := largeFile(t, d, dir)
	intercept(t, d, func() error {
		return withFile(path, 0, func(fd int) error {
			err := errors.Join(write(fd, "lost"), unix.Fsync(fd))
			_, failed := unix.Seek(fd, 0, io.SeekStart)
			return errors.Join(err, failed, write(fd, "kept"), unix.Fsync(fd))
		})
	})
	wantNoLoss(t, d)
}

// The removal stands for one that another thread had been let through with, and whose effect has been noted.
func TestAFileThatIsCreatedBesideARemovalSurvives(t *testing.T) {
	d, dir := newDisk(t)
	path := filepath.Join(dir, "file")
	expect.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	d.WriteBack()
	open := d.handlers[unix.SYS_OPENAT]
	d.handlers[unix.SYS_OPENAT] = rule{handle: func(c *call) {
		open.handle(c)
		_ = os.Remove(path)
	}}
	intercept(t, d, func() error { return writeAndSync(path, "kept") })
	cut(t, d)
	wantContent(t, path, "kept")
}

func TestADeletedFileComesBackWithWhatWasWrittenThrough(t *testing.T) {
	d, dir := newDisk(t)
	path := filepath.Join(dir, "file")
	intercept(t, d, func() error {
		return withFile(path, unix.O_DSYNC, func(fd int) error {
			return errors.Join(syncPath(dir), write(fd, "kept"), os.Remove(path), syncPath(filepath.Dir(dir)))
		})
	})
	_, err := d.Cut(wire.PowerCut{StrictNames: true})
	expect.NoError(t, err)
	wantContent(t, path, "kept")
}

func TestANamedPipeSurvives(t *testing.T) {
	d, dir := newDisk(t)
	intercept(t, d, func() error { return errors.Join(unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600), syncPath(dir)) })
	wantNoLoss(t, d)
}

func TestAFileOnAnUnknownDeviceIsNotTakenForUnsynced(t *testing.T) {
	d, dir := newDisk(t)
	// To the Disk this is the same as a file system that was mounted later.
	d.devices = nil
	path := filepath.Join(dir, "file")
	intercept(t, d, func() error { return errors.Join(writeAndSync(path, "kept"), syncPath(dir)) })
	if _, err := d.Cut(wire.PowerCut{}); !errors.Is(err, wire.ErrUntracked) {
		t.Errorf("the cut returned %v", err)
	}
	wantContent(t, path, "kept")
}
