package disk

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif: a system call that waits for an answer.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	arch   uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// The offsets of the fields of struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// program compiles the rules. Every call of another architecture is reported,
// since its numbers mean something else.
func program(rules map[int32]rule) []unix.SockFilter {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, k uint32, ifTrue, ifFalse int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	allow, report := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_USER_NOTIF)

	code := []unix.SockFilter{load(archOffset), jump(unix.BPF_JEQ, nativeArch, 1, 0), report, load(numberOffset)}
	for number, r := range rules {
		body := []unix.SockFilter{report}
		switch {
		case r.handle == nil:
			body = []unix.SockFilter{answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))}
		case r.anyOf != 0:
			body = []unix.SockFilter{load(argsOffset + 8*r.arg), jump(unix.BPF_JSET, r.anyOf, 0, 1), report, allow}
		case len(r.oneOf) > 0:
			body = []unix.SockFilter{load(argsOffset + 8*r.arg)}
			for _, value := range r.oneOf {
				body = append(body, jump(unix.BPF_JEQ, value, 0, 1), report)
			}
			body = append(body, allow)
		}
		code = append(append(code, jump(unix.BPF_JEQ, uint32(number), 0, len(body))), body...)
	}
	return append(code, allow)
}

// listener receives the calls of the threads under one filter.
type listener struct{ file *os.File }

// install puts the calling thread, and what it starts, under a filter for good.
func install(code []unix.SockFilter) (listener, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return listener{}, os.NewSyscallError("prctl", err)
	}
	prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW, older kernels slow the server with mitigations that it does not have in production.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return listener{}, fmt.Errorf("install a seccomp filter with a listener: %w", errno)
	}
	// From Linux 6.6 this hands the processor straight from the caller to the listener and back.
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	err := unix.SetNonblock(int(fd), true)
	return listener{os.NewFile(fd, "seccomp")}, err
}

// onFilteredThread calls f on a thread that is under the filter, and that ends with f.
func onFilteredThread(code []unix.SockFilter, handle func(*call), f func()) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		l, err := install(code)
		if err == nil {
			go l.serve(handle)
			f()
		}
		done <- err
	}()
	return <-done
}

// serve handles calls until no thread is under the filter any more.
func (l listener) serve(handle func(*call)) {
	defer discard(l.file)
	conn, err := l.file.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Read(func(fd uintptr) (over bool) {
		for {
			// Receiving would block even on a descriptor that is set not to.
			ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(ready, 0); errors.Is(err, unix.EINTR) {
				continue
			}
			if ready[0].Revents&unix.POLLIN == 0 {
				return ready[0].Revents&unix.POLLHUP != 0
			}
			c := &call{conn: conn}
			// It fails if a signal has interrupted the call meanwhile.
			if c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)) {
				handle(c)
			}
		}
	})
}

// call is a system call whose thread waits for proceed or fail.
type call struct {
	notification
	conn syscall.RawConn
	// held is set by a handler that answers later.
	held bool
}

func (c *call) ioctl(request uintptr, arg unsafe.Pointer) (ok bool) {
	_ = c.conn.Control(func(fd uintptr) {
		errno := unix.EINTR
		for errno == unix.EINTR {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg))
		}
		ok = errno == 0
	})
	return ok
}

// waiting reports whether the thread still waits. A signal ends the wait, and the call is then made anew.
func (c *call) waiting() bool {
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
}

// proceed lets the kernel carry the call out. Like fail, it reports whether the thread still waited.
func (c *call) proceed() bool {
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
}

func (c *call) fail(errno unix.Errno) bool {
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: c.id, errno: -int32(errno)}))
}
