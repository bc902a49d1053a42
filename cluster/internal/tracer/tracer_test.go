//go:build linux

package tracer

import (
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/internal/expect"
)

// A kernel with PROC_MEM_FORCE_PTRACE lets a thread write to a process's code on just this condition.
func TestAttachedWritesAsTheTracingThreadAndLetsGo(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	expect.NoError(t, err)
	var lock sync.Mutex
	tracer := New(&lock, func(int, syscall.WaitStatus) {})
	pid, err := syscall.ForkExec(sleep, []string{"sleep", "600"}, nil)
	expect.NoError(t, err)
	defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()

	lock.Lock()
	err = tracer.Attached(pid, func() error {
		if readStatus(pid).tracer != unix.Gettid() {
			return errors.New("the writer is not the tracer")
		}
		return nil
	})
	lock.Unlock()
	if errors.Is(err, unix.EPERM) {
		t.Skipf("needs ptrace: %v", err)
	}
	expect.NoError(t, err)
	for deadline := time.Now().Add(time.Minute); readStatus(pid).tracer != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the process is still traced")
		}
	}
	if readStatus(pid).ended {
		t.Error("the process has ended")
	}
}
