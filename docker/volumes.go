package docker

import (
	"context"
	"errors"
	"fmt"
	"path"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"github.com/sunder-harness/sunder/cluster"
)

// dataPath is where a node has a volume a second time.
func dataPath(v cluster.Volume) string { return path.Join(nodeDir, cluster.DataDir, v.Name) }

// limitedTo returns the options of a volume in memory.
func limitedTo(size int64) map[string]string {
	return map[string]string{"type": "tmpfs", "device": "tmpfs", "o": fmt.Sprintf("mode=755,size=%d", size)}
}

// createVolumes makes a slot's own volumes, and returns their mounts.
func (r *run) createVolumes(ctx context.Context, slot string, volumes []cluster.Volume) (mounts []mount.Mount, _ error) {
	for i, v := range volumes {
		options := volume.CreateOptions{Name: fmt.Sprintf("%s-%s-%d", r.name(), slot, i), Labels: r.owner.labels}
		if r.spec.DataSize > 0 {
			options.DriverOpts = limitedTo(r.spec.DataSize)
		}
		if _, err := r.api.VolumeCreate(ctx, options); err != nil {
			return nil, fmt.Errorf("creating a volume for %s: %w", v.Path, err)
		}
		mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Source: options.Name, Target: v.Path, VolumeOptions: &mount.VolumeOptions{NoCopy: v.Empty}})
		if v.Name != "" {
			mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Source: options.Name, Target: dataPath(v), VolumeOptions: &mount.VolumeOptions{NoCopy: true}})
		}
	}
	return mounts, nil
}

// seedVolumes gives the volumes of a running container what its image has at their paths. The
// engine does that for volumes on disk, but one in memory forgets it before the container starts.
func (r *run) seedVolumes(ctx context.Context, id string, c cluster.Container) (err error) {
	if r.spec.DataSize == 0 || len(c.Volumes) == 0 {
		return nil
	}
	config := &container.Config{Image: c.Image, Entrypoint: agentCommand(), Labels: r.owner.labels}
	source, err := r.api.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: network.NetworkNone}, nil, nil, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeContainer(ctx, r.api, source.ID)) }()
	for _, v := range c.Volumes {
		if v.Empty {
			continue
		}
		content, _, err := r.api.CopyFromContainer(ctx, source.ID, v.Path)
		if cerrdefs.IsNotFound(err) {
			continue
		}
		if err == nil {
			err = errors.Join(r.api.CopyToContainer(ctx, id, path.Dir(v.Path), content, container.CopyToContainerOptions{}), content.Close())
		}
		if err != nil {
			return fmt.Errorf("copying %s from the image: %w", v.Path, err)
		}
	}
	return nil
}
