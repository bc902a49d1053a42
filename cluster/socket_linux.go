package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/agent"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// serveSocket plays SocketRole. It outlives its run until it is stopped: Compose
// stops every container when the first one exits, and the controller has yet to
// judge the history when it lets its agents go.
func serveSocket() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s=%s is only for the first process of a container that sunder described", wire.RoleVariable, SocketRole)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	stream, err := awaitController(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	if err := agent.Serve(stream, agent.Config{Version: Version()}); err != nil {
		fmt.Fprintln(os.Stderr, "sunder agent:", err)
	}
	_ = stream.Close()
	<-ctx.Done()
	return nil
}

// awaitController accepts one connection, and removes the socket.
func awaitController(ctx context.Context) (net.Conn, error) {
	name, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	socket := SocketOf(name)
	// A container that was killed has left its socket in the volume.
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The controller runs as whoever owns the exported folder.
	mask := syscall.Umask(0)
	listener, err := net.Listen("unix", socket)
	syscall.Umask(mask)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	return listener.Accept()
}
