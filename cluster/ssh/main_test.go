//go:build linux

package ssh_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

// etcdVariable tells the enclosed tests where etcd is, since they could not fetch it.
const etcdVariable = "SUNDER_TEST_ETCD"

// noHosts is why this process may make no test hosts. It is nil only in the enclosure.
var noHosts error

func TestMain(m *testing.M) {
	cluster.Main()
	flag.Parse()
	if os.Getpid() != 1 || os.Getenv(etcdVariable) == "" {
		noHosts = enclose()
	} else {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
	}
	code := m.Run()
	if labDir != "" {
		_ = os.RemoveAll(labDir)
	}
	os.Exit(code)
}

// enclose runs the tests again in namespaces of their own, and exits. There they
// have no network but the one they make, and all that they start ends with them.
func enclose() error {
	if testing.Short() {
		return errors.New("needs real servers")
	}
	if os.Geteuid() != 0 {
		return errors.New("needs root to make test hosts")
	}
	for _, tool := range []string{"/usr/sbin/sshd", "sudo", "nft", "ip", "nsenter", "mount"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("needs Debian's openssh-server, sudo, nftables and iproute2: %w", err)
		}
	}
	system := etcd.System()
	server, err := servers.Cache{}.Build(context.Background(), system.Programs[0].Name, system.Programs[0].Package, system.Version)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), etcdVariable+"="+server.Path), os.Stdout, os.Stderr
	// Unsharing the mounts, unlike cloning them, also stops them from spreading back.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS,
	}
	// The enclosure ends with its input, and so with this process.
	if _, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("needs namespaces to make test hosts: %w", err)
	}
	if cmd.Wait() != nil {
		os.Exit(1)
	}
	os.Exit(0)
	return nil
}

var must, wantError = expect.NoError, expect.Error

// soon waits for long, since the machine may be busy.
func soon(holds func() bool) bool {
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
