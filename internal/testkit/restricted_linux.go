package testkit

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/internal/expect"
)

const restrictedVariable = "SUNDER_TEST_RESTRICTED"

// AsOnUbuntu runs a top-level test in a process of its own, under a stand-in for Ubuntu 24.04's restriction
// of user namespaces: one can be made, and what needs its capabilities is denied. Here that is mount, with
// which every use of a namespace in sunder begins. The process has no network but a loopback of its own,
// so nothing leaves the machine if the code under test fails. The test goes on only if the result is true.
func AsOnUbuntu(t *testing.T) (inside bool) {
	t.Helper()
	if os.Getenv(restrictedVariable) != "" {
		loopback, err := netlink.LinkByName("lo")
		expect.NoError(t, err)
		expect.NoError(t, netlink.LinkSetUp(loopback))
		return true
	}
	code := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_MOUNT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), restrictedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	var output []byte
	result := make(chan error)
	go func() {
		// The thread ends with this goroutine, and its filter with it.
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
			if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
				err = errno
			}
		}
		if err == nil {
			output, err = cmd.CombinedOutput()
		}
		result <- err
	}()
	if err := <-result; cmd.Process == nil {
		t.Skipf("the stand-in needs user namespaces and seccomp: %v", err)
	} else if err != nil {
		t.Errorf("with user namespaces restricted: %v\n%s", err, output)
	}
	return false
}
