// Package docker runs each node in a container.
//
// A run is an internal network, one volume that holds the agent, and a container
// for each slot with the agent as PID 1. Servers come from an image that the user
// names, or from one assembled out of their binaries, so no registry is needed.
// Assembled images are a small cache; everything else goes when the run ends.
// Containers never restart: a node's address, machine ID and data change in place.
package docker

import (
	"context"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

const (
	// answerWithin is how long choosing a runtime may wait for an engine that hangs.
	answerWithin = 2 * time.Second
	// callLimit bounds work that must not be abandoned halfway.
	callLimit = 2 * time.Minute
	// parallelCalls keeps the engine busy without timing out its own helpers.
	parallelCalls = 8

	bridgeNameOption = "com.docker.network.bridge.name"
)

// New returns the Docker runtime. It uses the engine that the docker command
// would: that of DOCKER_HOST, or else of the current context.
func New() cluster.Runtime { return dockerRuntime{} }

type dockerRuntime struct{}

// Name implements cluster.Runtime.
func (dockerRuntime) Name() string { return "docker" }

// Available implements cluster.Runtime.
func (dockerRuntime) Available(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	api, err := connect(ctx)
	if err != nil {
		return err
	}
	return api.Close()
}

// unabandoned is for calls that create or remove things. The engine finishes
// such a call even if its client hangs up, and a thing that appeared after the
// clean-up would stay.
func unabandoned(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callLimit)
}
