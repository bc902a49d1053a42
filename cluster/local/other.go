//go:build !linux

package local

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/cluster"
)

var errNotLinux = errors.New("the local runtime needs Linux namespaces: use --runtime docker, or a Linux machine")

func (runtime) Available(context.Context) error { return errNotLinux }

func (runtime) Create(context.Context, cluster.Spec) (cluster.Network, error) {
	return nil, errNotLinux
}

func (runtime) Clean(context.Context) ([]string, error) { return nil, nil }
