package docker

import (
	"cmp"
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
	own, hasOwn := r.spec.Containers[slot.Name]
	volumes, err := r.createVolumes(ctx, slot.Name, own.Volumes)
	if err != nil {
		return err
	}
	config := &container.Config{
		Image:       cmp.Or(own.Image, image),
		Hostname:    cmp.Or(own.Hostname, slot.Name),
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
		CapAdd:      capabilities(r.spec),
		// The agent must be PID 1 even where the engine adds an init by default.
		Init:   new(false),
		Mounts: append(r.volumeMount(true), volumes...),
		Tmpfs:  inMemory(r.spec, hasOwn),
		// Stdout is the agent's protocol, not a log.
		LogConfig: container.LogConfig{Type: "none"},
		// The engine's resolver forwards unknown names to the host's, even from an
		// internal network. This sends them to the node itself, which refuses.
		DNS:       []string{"127.0.0.1"},
		DNSSearch: []string{"."},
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
	if err := r.api.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		return err
	}
	return r.seedVolumes(ctx, created.ID, own)
}

// capabilities are those that a node has beyond Docker's defaults.
func capabilities(spec cluster.Spec) []string {
	if spec.OtherUsers {
		return []string{"NET_ADMIN", "SYS_PTRACE"}
	}
	return []string{"NET_ADMIN"}
}

// inMemory returns the options of each tmpfs of a node. An image of the slot's
// own keeps its /run and /tmp, where it may have prepared directories.
func inMemory(spec cluster.Spec, ownImage bool) map[string]string {
	mounts := map[string]string{nodeDir: "exec,mode=755"}
	if !ownImage {
		mounts["/run"], mounts["/tmp"] = "exec,mode=755", "exec,mode=1777"
	}
	if spec.DataSize > 0 {
		mounts[path.Join(nodeDir, cluster.DataDir)] = fmt.Sprintf("exec,mode=700,size=%d", spec.DataSize)
	}
	return mounts
}
