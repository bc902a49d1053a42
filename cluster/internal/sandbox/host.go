//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// RunHost plays HostRole, until the controller hangs up or stops answering. All
// that it makes belongs to the hub's namespaces, and the hub exits when this
// process does, so even a kill leaves nothing on the host.
func RunHost(stream io.ReadWriteCloser, version string) error {
	if _, err := io.WriteString(stream, HostBanner); err != nil {
		return err
	}
	// This end sends the heartbeats, since this end must notice a dead connection.
	session, err := wire.Client(stream)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { <-session.CloseChan(); cancel() }()

	first, err := session.Accept()
	if err != nil {
		return fmt.Errorf("no orders from a controller: %w", err)
	}
	conn := wire.NewConn(first)
	orders, err := wire.Receive[Orders](conn)
	if err != nil {
		return fmt.Errorf("no orders from a controller: %w", err)
	}
	var hub hostedHub
	defer hub.stop()
	err = orders.Hello.Compatible(version)
	if err == nil {
		err = hub.start(ctx, session, orders)
	}
	// If an answer cannot be sent, the controller has gone and the session ends.
	if wire.Answer(conn, wire.None{}, err) == nil && err == nil {
		if _, err := wire.Receive[wire.None](conn); err == nil {
			_ = wire.Answer(conn, wire.None{}, reachPeers(ctx, hub.cmd.Process.Pid, orders))
		}
	}
	<-ctx.Done()
	return nil
}

// hostedHub is the hub of a host.
type hostedHub struct {
	cmd     *exec.Cmd
	control *net.UnixConn
}

func (h *hostedHub) start(ctx context.Context, session *yamux.Session, orders Orders) error {
	ours, theirs, err := Pair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	h.control = ours
	inherited := []*os.File{theirs}
	// Held any longer, these would hide the end of the hub or of an agent.
	release := func() {
		for _, file := range inherited {
			discard(file)
		}
	}
	for range orders.Layout.Nodes {
		file, err := relay(session)
		if err != nil {
			release()
			return err
		}
		inherited = append(inherited, file)
	}
	cmd := hubCommand(inherited)
	err = cmd.Start()
	release()
	if err != nil {
		return fmt.Errorf("make a user namespace (see sysctl user.max_user_namespaces): %w", err)
	}
	h.cmd = cmd
	if err := (Control{ours}).Build(ctx, orders.Layout); err != nil {
		return fmt.Errorf("set up the node: %w", err)
	}
	return joinOverlay(cmd.Process.Pid, orders)
}

// hubCommand makes the user who logged in root of the hub's namespaces. So a
// server has no more rights on the host than that user has without sudo.
func hubCommand(inherited []*os.File) *exec.Cmd {
	caller := func(variable string, own int) []syscall.SysProcIDMap {
		id, err := strconv.Atoi(os.Getenv(variable))
		if err != nil {
			id = own
		}
		return []syscall.SysProcIDMap{{ContainerID: 0, HostID: id, Size: 1}}
	}
	return &exec.Cmd{
		Path:       "/proc/self/exe",
		Args:       []string{"sunder-hub"},
		Env:        []string{wire.RoleVariable + "=" + HubRole, "PATH=" + os.Getenv("PATH")},
		Dir:        "/",
		Stderr:     os.Stderr,
		ExtraFiles: inherited,
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID,
			UidMappings: caller("SUDO_UID", os.Geteuid()),
			GidMappings: caller("SUDO_GID", os.Getegid()),
			// This drops root's other groups too.
			Credential: &syscall.Credential{}, GidMappingsEnableSetgroups: true,
		},
	}
}

// stop returns when every process of the run has ended.
func (h *hostedHub) stop() {
	if h.control != nil {
		discard(h.control)
	}
	if h.cmd != nil {
		_ = errors.Join(h.cmd.Process.Kill(), h.cmd.Wait())
	}
}

// relay joins the controller's next stream to a socket, for an agent to inherit.
func relay(session *yamux.Session) (*os.File, error) {
	stream, err := session.Accept()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := Pair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(stream, ours)
		discard(stream)
	}()
	go func() {
		if _, err := io.Copy(ours, stream); err != nil {
			// The agent has gone, but the controller's writes must not block.
			_, _ = io.Copy(io.Discard, stream)
		}
		discard(ours)
	}()
	return theirs, nil
}
