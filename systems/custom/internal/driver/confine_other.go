//go:build !linux

package driver

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
)

var errNotLinux = errors.New("a driver needs a Linux controller, where it can be kept inside the run's network")

func startConfined(context.Context, *exec.Cmd, []uint16) ([]net.Listener, net.PacketConn, error) {
	return nil, nil, errNotLinux
}

func startDirect(*exec.Cmd) error { return errNotLinux }

func killGroup(*os.Process) {}
