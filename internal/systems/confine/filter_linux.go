package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// auditArch is seccomp's name for each architecture that sunder is built for. Both are little-endian.
var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// filter allows no family of socket but IPv4 and the machine's own, and reports each call that may name an address.
func filter() []bpf.Instruction {
	const numberOffset, archOffset, argsOffset = 0, 4, 16
	type code = []bpf.Instruction
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	when := func(test bpf.JumpTest, value uint32, then ...bpf.Instruction) code {
		return append(code{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
	}
	refuse := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow, report := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}, bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}

	families := code{load(argsOffset)}
	for _, family := range []uint32{unix.AF_INET, unix.AF_UNIX, unix.AF_NETLINK} {
		families = append(families, when(bpf.JumpEqual, family, allow)...)
	}
	// Plain send and recv are sendto and recvfrom with no address, and are not slowed.
	var ifAddressed code
	for _, half := range []uint32{0, 4} {
		ifAddressed = append(append(ifAddressed, load(argsOffset+8*addressArg+half)), when(bpf.JumpNotEqual, 0, report)...)
	}
	ifAddressed = append(ifAddressed, allow)

	program := append(code{load(archOffset)}, when(bpf.JumpNotEqual, auditArch[runtime.GOARCH], refuse(unix.ENOSYS))...)
	program = append(program, load(numberOffset))
	for number, body := range map[uint32]code{
		unix.SYS_SOCKET:         append(families, refuse(unix.EAFNOSUPPORT)),
		unix.SYS_IO_URING_SETUP: {refuse(unix.ENOSYS)},
		unix.SYS_SENDTO:         ifAddressed,
		unix.SYS_RECVFROM:       ifAddressed,
		unix.SYS_CONNECT:        {report},
		unix.SYS_GETPEERNAME:    {report},
		unix.SYS_SENDMSG:        {report},
		unix.SYS_SENDMMSG:       {report},
	} {
		program = append(program, when(bpf.JumpEqual, number, body...)...)
	}
	return append(program, allow)
}

// installFilter puts the calling thread, and what it starts, under the filter for good.
// The thread must be locked, and must not be unlocked again.
func installFilter() (listener int, err error) {
	if auditArch[runtime.GOARCH] == 0 {
		return 0, fmt.Errorf("sunder has none for %s", runtime.GOARCH)
	}
	code, err := bpf.Assemble(filter())
	if err := cmp.Or(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	// Without WAIT_KILLABLE_RECV, a signal would have the program repeat a call that was already made for it.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

func tryFilter() error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		listener, err := installFilter()
		if err == nil {
			var borrowed int
			borrowed, err = borrow(os.Getpid(), listener)
			if err == nil {
				err = unix.Close(borrowed)
			}
			err = errors.Join(err, unix.Close(listener))
		}
		result <- err
	}()
	return <-result
}

func (c *carrier) startFiltered(cmd *exec.Cmd) (err error) {
	// A relative path is one from the command's folder, which LookPath does not know.
	cmd.Path = cmd.Args[0]
	if filepath.Base(cmd.Path) == cmd.Path {
		cmd.Path, err = exec.LookPath(cmd.Path)
		if err != nil {
			return err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL}
	started := make(chan error)
	c.tasks.Go(func() {
		runtime.LockOSThread()
		listener, err := installFilter()
		if err == nil {
			c.tasks.Go(func() { c.serveCalls(listener) })
			err = cmd.Start()
		}
		started <- err
		// The parent whose death kills the program is this thread.
		<-c.ctx.Done()
	})
	return <-started
}

// serveCalls answers reported calls until the context ends. Later ones fail with ENOSYS.
func (c *carrier) serveCalls(listener int) {
	_ = unix.SetNonblock(listener, true) // it is a fresh descriptor
	file := os.NewFile(uintptr(listener), "seccomp")
	defer discard(file)
	context.AfterFunc(c.ctx, func() { discard(file) })
	raw, _ := file.SyscallConn() // the file is not nil
	r := newRedirector(c)
	_ = raw.Read(func(fd uintptr) (done bool) {
		for c.ctx.Err() == nil && pending(fd) {
			var reported call
			// Either fails only if the caller has been interrupted or killed meanwhile.
			if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&reported)) == 0 {
				answer := r.handle(&reported)
				answer.id = reported.id
				_ = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
			}
		}
		return false
	})
}

// pending is asked first, since receiving blocks even on a descriptor that is set not to.
func pending(listener uintptr) bool {
	watched := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
	if _, err := unix.Poll(watched, 0); errors.Is(err, unix.EINTR) {
		return pending(listener)
	}
	return watched[0].Revents&unix.POLLIN != 0
}

func ioctl(fd, request uintptr, arg unsafe.Pointer) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg)); errno != unix.EINTR {
			return errno
		}
	}
}
