//go:build linux

package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// RunHub plays HubRole. It returns when the controller hangs up, unless the run is kept.
func RunHub() error {
	control, orders, err := inherit()
	if err != nil {
		return err
	}
	err = build(*orders.Layout)
	if reportErr := control.report(err); err != nil || reportErr != nil {
		// The controller knows, or has gone.
		return reportErr
	}
	serveSockets(control)
	if !orders.Layout.Keep {
		return nil
	}
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	if err := os.WriteFile("/proc/self/comm", []byte(KeptName), 0); err != nil {
		return err
	}
	discard(control)
	<-terminated
	return nil
}

func build(layout Layout) error {
	// No node may inherit another's stream, or the controller would not see it end.
	for i := range layout.Nodes {
		unix.CloseOnExec(streamDescriptor + i)
	}
	bridge, err := addBridge(layout.Client.Addr())
	if err != nil {
		return err
	}
	var nodes errgroup.Group
	for i, node := range layout.Nodes {
		nodes.Go(func() error {
			if err := startNode(layout, i, bridge); err != nil {
				return fmt.Errorf("%s: %w", node.Name, err)
			}
			return nil
		})
	}
	if err := nodes.Wait(); err != nil {
		return err
	}
	// A bridge that is up before its ports takes up to a second to notice them.
	return configure(bridge, layout.Client, layout)
}

func startNode(layout Layout, index int, bridge netlink.Link) error {
	stream := os.NewFile(uintptr(streamDescriptor+index), "stream")
	defer discard(stream)
	ours, theirs, err := Pair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	defer discard(ours)
	cmd := &exec.Cmd{
		Path: "/proc/self/exe",
		Args: []string{"sunder-node", layout.Nodes[index].Name},
		Env: []string{
			wire.RoleVariable + "=" + NodeRole,
			"PATH=" + os.Getenv("PATH"), "HOME=" + homeDir, "TMPDIR=" + tempDir,
		},
		Stderr:     os.Stderr,
		ExtraFiles: []*os.File{theirs, stream},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		},
	}
	err = cmd.Start()
	discard(theirs)
	if err != nil {
		return fmt.Errorf("make its namespaces: %w", err)
	}
	// The controller learns of an agent's end from its stream.
	go func() { _ = cmd.Wait() }()
	if err := addPort(bridge, layout, index, cmd.Process.Pid); err != nil {
		return err
	}
	_, err = Control{ours}.exchange(context.Background(), message{Layout: &layout, Index: index})
	return err
}

// serveSockets answers each request with a new socket, until the controller hangs up.
func serveSockets(control Control) {
	for {
		if _, _, err := control.receive(); err != nil {
			return
		}
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			_ = control.report(os.NewSyscallError("socket", err))
			continue
		}
		if err := control.report(nil, fd); err != nil {
			_ = control.report(err)
		}
		_ = unix.Close(fd)
	}
}
