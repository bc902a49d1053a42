//go:build !linux

package driver

import (
	"context"
	"errors"
	"net"
	"os/exec"
)

func startConfined(context.Context, *exec.Cmd, []uint16) ([]net.Listener, error) {
	return nil, errors.New("a driver needs a Linux controller, where it can be kept inside the run's network")
}
