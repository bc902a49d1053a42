package docker

import (
	"context"
	"fmt"
	"path"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"github.com/sunder-harness/sunder/cluster"
)

// startNode starts the slot's container and sets its Stream.
func (r *run) startNode(ctx context.Context, slot *cluster.Slot, image string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := unabandoned(ctx)
	defer cancel()
	config := &container.Config{
		Image:       image,
		Hostname:    slot.Name,
		User:        "0:0",
		Entrypoint:  agentCommand(),
		Env:         []string{"SUNDER_AGENT=stdio"},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      r.owner.labels,
		// With StdinOnce the agent's input ends when the controller dies.
		OpenStdin: true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode(r.name()),
		CapAdd:      []string{"NET_ADMIN"},
		// The agent must be PID 1 even where the engine adds an init by default.
		Init:   new(false),
		Mounts: r.volumeMount(true),
		Tmpfs:  map[string]string{nodeDir: "exec,mode=755", "/run": "exec,mode=755", "/tmp": "exec,mode=1777"},
		// Stdout is the agent's protocol, not a log.
		LogConfig: container.LogConfig{Type: "none"},
		// The engine's resolver forwards unknown names to the host's, even from an
		// internal network. This sends them to the node itself, which refuses.
		DNS:       []string{"127.0.0.1"},
		DNSSearch: []string{"."},
	}
	if r.spec.DataSize > 0 {
		host.Tmpfs[path.Join(nodeDir, cluster.DataDir)] = fmt.Sprintf("exec,mode=700,size=%d", r.spec.DataSize)
	}
	attachment := &network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{
		r.name(): {IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: slot.Addr.String()}},
	}}
	created, err := r.api.ContainerCreate(ctx, config, host, attachment, nil, r.name()+"-"+slot.Name)
	if err != nil {
		return err
	}
	// Attaching first loses none of what the agent says.
	attached, err := r.api.ContainerAttach(ctx, created.ID, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	slot.Stream = newStream(attached, func(ctx context.Context) error { return fate(ctx, r.api, created.ID) })
	return r.api.ContainerStart(ctx, created.ID, container.StartOptions{})
}
