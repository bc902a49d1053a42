//go:build !linux

package docker

import (
	"errors"
	"net/netip"
)

// hostRoutes finds none in the way, since the engine is in another machine.
func hostRoutes() ([]netip.Prefix, error) { return nil, nil }

func bindToDevice(uintptr, string) error { return errors.ErrUnsupported }
