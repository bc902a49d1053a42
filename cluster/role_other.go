//go:build !linux

package cluster

import "errors"

func play(string) error { return errors.New("the agent runs only on Linux") }
