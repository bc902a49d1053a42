//go:build !linux

package docker

import (
	"errors"
	"net/netip"
)

func hostRoutes() ([]netip.Prefix, error) { return nil, errors.ErrUnsupported }

func bindToDevice(uintptr, string) error { return errors.ErrUnsupported }
