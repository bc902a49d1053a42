//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// ballast keeps the data directory full with a file that has no name, which no
// server can see or delete, and which goes when the agent does.
type ballast struct {
	dir string

	mu   sync.Mutex
	file *os.File
}

// fill returns how many bytes it took, once a write has been refused.
func (b *ballast) fill() (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file == nil {
		if err := b.checkLimited(); err != nil {
			return 0, err
		}
		file, err := b.nameless()
		if err != nil {
			return 0, err
		}
		b.file = file
		go b.tend(file)
	}
	// A server may free some room between the two.
	for range 100 {
		taken, err := b.topUp()
		if err == nil {
			err = b.tryWrite()
		}
		if errors.Is(err, unix.ENOSPC) {
			return taken, nil
		}
		if err != nil {
			return 0, err
		}
	}
	return 0, fmt.Errorf("%s does not stay full", b.dir)
}

// checkLimited keeps the ballast off any file system but a small one of the directory's own.
func (b *ballast) checkLimited() error {
	var (
		fs          unix.Statfs_t
		dir, parent unix.Stat_t
	)
	err := errors.Join(unix.Statfs(b.dir, &fs), unix.Lstat(b.dir, &dir), unix.Lstat(filepath.Dir(b.dir), &parent))
	if err != nil || fs.Type != unix.TMPFS_MAGIC || dir.Dev == parent.Dev || fs.Blocks == 0 || fs.Blocks*uint64(fs.Bsize) > wire.MaxDataSize {
		return fmt.Errorf("%s is not a tmpfs of its own and of limited size", b.dir)
	}
	return nil
}

func (b *ballast) nameless() (*os.File, error) {
	return os.OpenFile(b.dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
}

// topUp takes whatever room there is, and returns the ballast's size.
func (b *ballast) topUp() (int64, error) {
	// The kernel undoes an allocation that a signal interrupts, so each is kept short.
	const most = 8 << 20
	for {
		var fs unix.Statfs_t
		info, err := b.file.Stat()
		err = errors.Join(err, unix.Statfs(b.dir, &fs))
		if err != nil {
			return 0, err
		}
		if fs.Bavail == 0 {
			return info.Size(), nil
		}
		err = unix.Fallocate(int(b.file.Fd()), 0, info.Size(), int64(min(most, fs.Bavail*uint64(fs.Bsize))))
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOSPC) {
			return 0, os.NewSyscallError("fallocate", err)
		}
	}
}

// tend takes the room that the server frees, for as long as file is the ballast.
func (b *ballast) tend(file *os.File) {
	for going := true; going; time.Sleep(tick) {
		b.mu.Lock()
		going = b.file == file
		if going {
			// A failure is tried again on the next round.
			_, _ = b.topUp()
		}
		b.mu.Unlock()
	}
}

func (b *ballast) tryWrite() error {
	file, err := b.nameless()
	if err != nil {
		return err
	}
	defer discard(file)
	_, err = file.Write([]byte{1})
	return err
}

// free returns once a write has succeeded.
func (b *ballast) free() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file == nil {
		return nil
	}
	// A child between fork and exec may have the file open too.
	err := errors.Join(b.file.Truncate(0), b.file.Close())
	b.file = nil
	return errors.Join(err, b.tryWrite())
}

// aside makes room while the controller writes, since the fault is meant for the server.
func (b *ballast) aside(write func()) {
	b.mu.Lock()
	if b.file == nil {
		b.mu.Unlock()
		write()
		return
	}
	defer b.mu.Unlock()
	// If either fails, the write says so or tend makes up for it.
	_ = b.file.Truncate(0)
	write()
	_, _ = b.topUp()
}
