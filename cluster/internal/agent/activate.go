//go:build linux

package agent

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// ActivateRole is the role of a process that is about to become a server with an
// inherited listener. Only that process knows the pid for LISTEN_PID, and Go
// cannot run code between fork and exec.
const ActivateRole = "activate"

const executionVariable = "SUNDER_EXECUTE"

// execution is the arguments of execve.
type execution struct {
	Path      string
	Argv, Env []string
}

// throughActivation returns the execution of this program that leads to target.
func throughActivation(target execution) (execution, error) {
	encoded, err := json.Marshal(target)
	if err != nil {
		return execution{}, err
	}
	return selfAs(ActivateRole, executionVariable+"="+string(encoded))
}

// selfAs returns the execution of this program in a role, with more variables.
func selfAs(role string, env ...string) (execution, error) {
	self, err := procfs.Self()
	if err != nil {
		return execution{}, err
	}
	// Unlike os.Args, this includes the dynamic loader if we were started through one.
	argv, err := self.CmdLine()
	if err != nil {
		return execution{}, err
	}
	return execution{
		Path: "/proc/self/exe",
		Argv: argv,
		Env:  override(os.Environ(), append(env, wire.RoleVariable+"="+role)...),
	}, nil
}

// Activate plays ActivateRole. It returns only if it fails.
func Activate() error {
	var target execution
	if err := json.Unmarshal([]byte(os.Getenv(executionVariable)), &target); err != nil {
		return fmt.Errorf("read %s: %w", executionVariable, err)
	}
	env := override(target.Env, "LISTEN_FDS=1", "LISTEN_PID="+strconv.Itoa(os.Getpid()))
	return fmt.Errorf("execute %s: %w", target.Path, syscall.Exec(target.Path, target.Argv, env))
}

// listen opens a blocking TCP listener on all addresses.
func listen(port uint16) (*os.File, error) {
	socket, err := boundSocket(netip.AddrPortFrom(netip.IPv4Unspecified(), port), unix.SO_REUSEADDR)
	if err != nil {
		return nil, err
	}
	if err := unix.Listen(int(socket.Fd()), unix.SOMAXCONN); err != nil {
		discard(socket)
		return nil, fmt.Errorf("listen on port %d: %w", port, err)
	}
	return socket, nil
}

// boundSocket returns a blocking TCP socket, with one option on, bound to a port.
func boundSocket(at netip.AddrPort, option int) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	socket := os.NewFile(uintptr(fd), "socket")
	err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, option, 1)
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())})
	}
	if err != nil {
		discard(socket)
		return nil, fmt.Errorf("bind port %d: %w", at.Port(), err)
	}
	return socket, nil
}
