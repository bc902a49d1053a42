// Package docker runs each node in a container.
//
// A run is an internal network, one volume that holds the agent, and a container
// for each slot with the agent as PID 1. Servers come from an image that the user
// names, or from one assembled out of their binaries, so no registry is needed.
// Assembled images are a small cache; everything else goes when the run ends.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/docker/docker/client"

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

// New returns the Docker runtime. It uses the engine that DOCKER_HOST names, or
// else this machine's.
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

// connect returns a client of an engine that has answered.
func connect(ctx context.Context) (*client.Client, error) {
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, fmt.Errorf("check DOCKER_HOST and the other DOCKER_ variables: %w", err)
	}
	host := api.DaemonHost()
	if strings.HasPrefix(host, "ssh:") {
		return nil, fmt.Errorf("sunder cannot reach a Docker engine at %s: forward its socket (ssh -N -L $HOME/engine.sock:/var/run/docker.sock HOST) and set DOCKER_HOST=unix://$HOME/engine.sock, or use --runtime ssh", host)
	}
	ping, err := api.Ping(ctx)
	if err == nil {
		api.NegotiateAPIVersionPing(ping)
		return api, nil
	}
	_ = api.Close()
	switch {
	case errors.Is(err, context.Canceled):
		return nil, err
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the Docker engine at %s does not answer: restart it, or use --runtime local", host)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to use the Docker engine at %s: join the docker group (sudo usermod -aG docker $USER) and log in again, or use --runtime local", host)
	case client.IsErrConnectionFailed(err):
		return nil, fmt.Errorf("no Docker engine is running at %s: start it (sudo systemctl start docker), set DOCKER_HOST, or use --runtime local", host)
	}
	return nil, fmt.Errorf("the Docker engine at %s: %w", host, err)
}

// unabandoned is for calls that create or remove things. The engine finishes
// such a call even if its client hangs up, and a thing that appeared after the
// clean-up would stay.
func unabandoned(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callLimit)
}
