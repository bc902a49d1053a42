package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/docker/internal/bundle"
)

// Places in a container.
const (
	// volumeDir holds the agent. It changes with every build of sunder, so it
	// lives for one run and no image is ever made of it.
	volumeDir = "/sunder/shared"
	agentRoot = volumeDir + "/agent"
	// Programs are in the assembled image or, beside a user's image, in the volume.
	imagePrograms  = "/sunder/programs"
	volumePrograms = volumeDir + "/programs"
	nodeDir        = "/sunder/node"

	agentName = "sunder"
)

// Create implements cluster.Runtime.
func (dockerRuntime) Create(ctx context.Context, spec cluster.Spec) (cluster.Network, error) {
	if n := len(spec.Nodes); n < 1 || n > maxSlots {
		return nil, fmt.Errorf("the docker runtime holds 1 to %d nodes, spares included, not %d", maxSlots, n)
	}
	api, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	owner, err := newOwner(spec.Run, spec.Keep)
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	r := newRun(api, spec, owner)
	if err := r.create(ctx); err != nil {
		r.spec.Keep = false
		return nil, errors.Join(err, r.Close(ctx))
	}
	return r, nil
}

func (r *run) create(ctx context.Context) error {
	start := time.Now()
	files, err := pack(ctx, r.spec)
	if err != nil {
		return err
	}

	var image, stage string
	prepare, prepareCtx := errgroup.WithContext(ctx)
	prepare.Go(func() error { return r.createNetwork(prepareCtx) })
	prepare.Go(func() (err error) {
		image, stage, err = r.createStage(prepareCtx, files)
		if err != nil {
			return err
		}
		return r.fillVolume(prepareCtx, stage, files.volume)
	})
	if err := prepare.Wait(); err != nil {
		return err
	}
	r.spec.Log.Debug("prepared the network and image", zap.Stringer("subnet", r.subnet), zap.String("image", image), zap.Duration("took", time.Since(start)))

	nodes, nodesCtx := errgroup.WithContext(ctx)
	nodes.SetLimit(parallelCalls)
	for i, name := range r.spec.Nodes {
		slot := &r.slots[i]
		*slot = cluster.Slot{Name: name, Addr: addressIn(r.subnet, firstSlotByte+i), Dir: nodeDir, ProgramDir: files.programDir}
		if r.spec.Image != "" {
			slot.Image = image
		}
		nodes.Go(func() error {
			if err := r.startNode(nodesCtx, slot, image); err != nil {
				return fmt.Errorf("starting the container of %s: %w", name, err)
			}
			return nil
		})
	}
	if err := nodes.Wait(); err != nil {
		return err
	}
	if r.relayed {
		if err := r.startGateway(ctx, image); err != nil {
			return err
		}
	}
	finishCtx, cancel := unabandoned(ctx)
	defer cancel()
	if err := removeContainer(finishCtx, r.api, stage); err != nil {
		return err
	}
	r.spec.Log.Debug("started the containers", zap.Int("count", len(r.slots)), zap.Duration("took", time.Since(start)))
	return ctx.Err()
}

// contents is what a run brings to its nodes.
type contents struct {
	volume *bundle.Bundle
	// image is nil if the user names one.
	image      *bundle.Bundle
	programDir string
}

func pack(ctx context.Context, spec cluster.Spec) (contents, error) {
	agent := spec.Agent
	if agent == "" {
		if runtime.GOOS != "linux" {
			return contents{}, errors.New("the containers need a Linux build of sunder: name one with --agent")
		}
		// Unlike the file's own path, this stays true if sunder is rebuilt or
		// upgraded during a long campaign.
		agent = "/proc/self/exe"
	}
	c := contents{volume: &bundle.Bundle{}}
	if err := c.volume.AddProgram(ctx, agentRoot, agentName, agent); err != nil {
		return contents{}, fmt.Errorf("the agent: %w", err)
	}
	into, root := c.volume, volumePrograms
	if spec.Image == "" {
		c.image = baseImage()
		into, root = c.image, imagePrograms
	}
	for _, p := range spec.Programs {
		if err := into.AddProgram(ctx, root, p.Name, p.Path); err != nil {
			return contents{}, fmt.Errorf("the program %s: %w", p.Name, err)
		}
	}
	c.programDir = bundle.BinDir(root)
	return c, nil
}

// createStage gets the image, and creates the volume and a container that never
// runs. That is the only way to write to a volume, and it keeps the image from
// being removed until the nodes exist.
func (r *run) createStage(ctx context.Context, files contents) (image, stage string, err error) {
	if files.image == nil {
		image, err = r.pullIfAbsent(ctx, r.spec.Image)
	} else {
		var release func()
		image, release, err = r.assemble(ctx, files.image)
		if err == nil {
			defer release()
		}
	}
	if err != nil {
		return "", "", err
	}
	ctx, cancel := unabandoned(ctx)
	defer cancel()
	if _, err := r.api.VolumeCreate(ctx, volume.CreateOptions{Name: r.name(), Labels: r.owner.labels}); err != nil {
		return "", "", fmt.Errorf("creating the volume: %w", err)
	}
	config := &container.Config{Image: image, Entrypoint: agentCommand(), Labels: r.owner.labels}
	host := &container.HostConfig{NetworkMode: network.NetworkNone, Mounts: r.volumeMount(false)}
	created, err := r.api.ContainerCreate(ctx, config, host, nil, nil, r.name())
	if err != nil {
		return "", "", fmt.Errorf("creating a container: %w", err)
	}
	return image, created.ID, nil
}

func (r *run) fillVolume(ctx context.Context, stage string, files *bundle.Bundle) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := unabandoned(ctx)
	defer cancel()
	archive := tarOf(files, volumeDir)
	defer func() { _ = archive.Close() }()
	if err := r.api.CopyToContainer(ctx, stage, volumeDir, archive, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("copying the agent to the engine: %w", err)
	}
	return nil
}

func (r *run) volumeMount(readOnly bool) []mount.Mount {
	return []mount.Mount{{
		Type: mount.TypeVolume, Source: r.name(), Target: volumeDir, ReadOnly: readOnly,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true},
	}}
}

func agentCommand() []string { return []string{path.Join(bundle.BinDir(agentRoot), agentName)} }

// tarOf streams an archive, so that memory does not grow with a server's size.
func tarOf(files *bundle.Bundle, dir string) io.ReadCloser {
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(files.WriteTar(w, dir)) }()
	return r
}
