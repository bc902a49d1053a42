//go:build linux

package tracer

import (
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A request to a thread that has stopped fails only if the thread has been killed
// since. The wait loop then hears of its end, so most callers ignore the error.

func request(what, tid int, data uintptr) error {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(what), uintptr(tid), 0, data, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// sentByKernel is the si_code of the SIGTRAP that a trap instruction raises.
const sentByKernel = 0x80

// signalCode returns the si_code of the signal that a thread has stopped for. It is above 0 unless a process sent that.
func signalCode(tid int) int32 {
	var info unix.Siginfo
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	return info.Code
}

// trapPending reports whether a stopped thread has met a trap and not yet stopped for it.
func trapPending(tid int) bool {
	var infos [16]unix.Siginfo
	args := struct {
		offset       uint64
		flags, count uint32
	}{count: uint32(len(infos))}
	for {
		n, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_PEEKSIGINFO, uintptr(tid), uintptr(unsafe.Pointer(&args)), uintptr(unsafe.Pointer(&infos)), 0, 0)
		if errno != 0 || n == 0 {
			return false
		}
		if slices.ContainsFunc(infos[:n], func(i unix.Siginfo) bool { return i.Signo == int32(unix.SIGTRAP) && i.Code == sentByKernel }) {
			return true
		}
		args.offset += uint64(n)
	}
}

// blockSignals blocks all of a stopped thread's signals but those that an
// instruction can raise. If one of those were blocked, raising it would remove its handler.
func blockSignals(tid int) (restore func()) {
	mask := func(what int, set *uint64) {
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, uintptr(what), uintptr(tid), unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set)), 0, 0)
	}
	var before uint64
	mask(unix.PTRACE_GETSIGMASK, &before)
	blocked := ^uint64(0)
	for _, sig := range []syscall.Signal{unix.SIGTRAP, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL} {
		blocked &^= 1 << (sig - 1)
	}
	mask(unix.PTRACE_SETSIGMASK, &blocked)
	return func() { mask(unix.PTRACE_SETSIGMASK, &before) }
}
