//go:build linux

package agent

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pipe is the agent's end of a child's output. It ends with the child, even if
// a process outside the child's tree has come to hold the other end.
type pipe struct {
	file *os.File
	// tail is what was in the pipe when the child's end was noticed.
	tail io.Reader
}

func newPipe() (*pipe, *os.File, error) {
	r, w, err := os.Pipe()
	return &pipe{file: r}, w, err
}

// follow has consume read all that c writes, and returns once c has been reaped.
func (p *pipe) follow(c *child, consume func(io.Reader)) {
	interrupted := make(chan struct{})
	go func() {
		defer close(interrupted)
		<-c.reaped
		_ = p.file.SetReadDeadline(time.Unix(1, 0))
	}()
	consume(p)
	<-interrupted
	// Closing the pipe now would send such a process SIGPIPE.
	_ = p.file.SetReadDeadline(time.Time{})
	go func() {
		defer discard(p)
		_, _ = io.Copy(io.Discard, p.file)
	}()
}

func (p *pipe) Read(b []byte) (int, error) {
	if p.tail == nil {
		n, err := p.file.Read(b)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		_ = p.file.SetReadDeadline(time.Time{})
		p.tail = io.LimitReader(p.file, int64(p.unread()))
	}
	return p.tail.Read(b)
}

func (p *pipe) unread() (n int) {
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if count, err := unix.IoctlGetUint32(int(fd), unix.TIOCINQ); err == nil {
				n = int(count)
			}
		})
	}
	return n
}

func (p *pipe) Close() error { return p.file.Close() }
