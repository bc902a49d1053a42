//go:build !linux

package driver

import (
	"errors"
	"os"
	"os/exec"
)

func startDirect(*exec.Cmd) error { return errors.ErrUnsupported }

func killGroup(*os.Process) {}
