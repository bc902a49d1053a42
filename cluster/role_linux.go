package cluster

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/agent"
	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

func play(role string) error {
	switch role {
	case "stdio":
		if os.Getpid() != 1 {
			return fmt.Errorf("%s=stdio is only for the first process of a container that sunder made", wire.RoleVariable)
		}
		return agent.Serve(stdio{polled(syscall.Stdin), polled(syscall.Stdout)}, agent.Config{Version: Version()})
	case SocketRole:
		return serveSocket()
	case agent.ActivateRole:
		return agent.Activate()
	case agent.ReaderRole:
		return agent.ReadClock()
	case sandbox.HostRole:
		return sandbox.RunHost(stdio{os.Stdin, os.Stdout}, Version())
	case sandbox.HubRole:
		return sandbox.RunHub()
	case sandbox.NodeRole:
		return sandbox.RunNode(Version())
	}
	return fmt.Errorf("%s=%s means nothing: unset it", wire.RoleVariable, role)
}

// stdio is the stream of a container's agent.
type stdio struct {
	io.ReadCloser
	io.Writer
}

// polled has the runtime's poller wait for a standard stream. After each blocking
// read the runtime would keep watch on the thread, dozens of wake-ups long.
func polled(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true) // a stream that blocks works too
	return os.NewFile(uintptr(fd), "stream")
}
