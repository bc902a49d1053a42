//go:build linux

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxMessage is ample for a Layout, and within a socket's default buffer.
const maxMessage = 128 << 10

// Control is a socket between a parent and the child that it set up. It keeps
// messages apart, and can carry a descriptor with each.
type Control struct{ *net.UnixConn }

// message is everything that is said on a Control.
type message struct {
	// Layout and Index go to a new child. Index is a node's place in the layout.
	Layout *Layout
	Index  int
	// Err is why the child could not do what was asked.
	Err string
}

// Pair returns connected sockets of the given type: ours, and one for a child to inherit.
func Pair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := adopt(fds[0])
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// adopt takes over a descriptor, which no child will inherit from then on.
func adopt(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer discard(file)
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		discard(conn)
		return nil, fmt.Errorf("descriptor %d is not a Unix socket", fd)
	}
	return socket, nil
}

// inherit adopts the control socket of a new child, and reads its orders.
func inherit() (Control, message, error) {
	if os.Getpid() != 1 {
		return Control{}, message{}, errors.New("this role is only for processes that the local runtime starts")
	}
	conn, err := adopt(controlDescriptor)
	if err != nil {
		return Control{}, message{}, err
	}
	control := Control{conn}
	orders, _, err := control.receive()
	if err == nil && orders.Layout == nil {
		err = errors.New("no layout was given")
	}
	return control, orders, err
}

func (c Control) send(m message, descriptors ...int) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	var rights []byte
	if len(descriptors) > 0 {
		rights = unix.UnixRights(descriptors...)
	}
	_, _, err = c.WriteMsgUnix(encoded, rights, nil)
	return err
}

// report tells the parent how a request went.
func (c Control) report(err error, descriptors ...int) error {
	if err != nil {
		return c.send(message{Err: err.Error()})
	}
	return c.send(message{}, descriptors...)
}

// receive returns the next message and its descriptor, if it has one. A reported
// failure is an error.
func (c Control) receive() (m message, file *os.File, err error) {
	data, control := make([]byte, maxMessage), make([]byte, unix.CmsgSpace(4))
	n, controlLength, _, _, err := c.ReadMsgUnix(data, control)
	if err != nil {
		return m, nil, err
	}
	if headers, _ := unix.ParseSocketControlMessage(control[:controlLength]); len(headers) > 0 {
		if fds, _ := unix.ParseUnixRights(&headers[0]); len(fds) > 0 {
			file = os.NewFile(uintptr(fds[0]), "socket")
		}
	}
	err = json.Unmarshal(data[:n], &m)
	if err == nil && m.Err != "" {
		err = errors.New(m.Err)
	}
	return m, file, err
}

// exchange sends a request and waits for the report. It is not for concurrent use.
func (c Control) exchange(ctx context.Context, request message) (*os.File, error) {
	if err := c.SetDeadline(time.Time{}); err != nil {
		return nil, err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.SetDeadline(time.Unix(1, 0))
	})
	var file *os.File
	err := c.send(request)
	if err == nil {
		_, file, err = c.receive()
	}
	if !stop() {
		<-interrupted
		if err != nil {
			err = ctx.Err()
		}
	}
	return file, err
}

// Build has a new hub build its network, and waits until every node is ready.
func (c Control) Build(ctx context.Context, layout Layout) error {
	_, err := c.exchange(ctx, message{Layout: &layout})
	return err
}

// Socket fetches an unconnected, non-blocking TCP socket from the hub. A socket
// stays in the network where it was made, whoever holds it. All are alike, so
// one that comes too late for its caller serves the next.
func (c Control) Socket(ctx context.Context) (*os.File, error) {
	file, err := c.exchange(ctx, message{})
	if err == nil && file == nil {
		// The kernel drops a descriptor that the receiver has no room for.
		err = unix.EMFILE
	}
	return file, err
}

// Release leaves a kept hub to itself, and waits until it bears KeptName.
func (c Control) Release(ctx context.Context) error {
	defer discard(c)
	defer context.AfterFunc(ctx, func() { discard(c) })()
	if err := errors.Join(c.SetDeadline(time.Time{}), c.CloseWrite()); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, c)
	return ctx.Err()
}

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }
