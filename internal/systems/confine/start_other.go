//go:build !linux

package confine

import (
	"context"
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("a driver needs a Linux controller, where it can be kept inside the run's network: run sunder in a Linux machine or container")

// Method says why programs cannot be confined on this machine.
func Method() (string, error) { return "", errNotLinux }

// Start fails as Method does.
func Start(context.Context, *exec.Cmd, Routes) (wait func(), err error) { return nil, errNotLinux }
