package docker

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"

	"github.com/sunder-harness/sunder/cluster"
)

// defaultPath is what the engine gives a container whose image sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Extract copies a program out of an image, which is pulled if absent. The
// program is a path, or a name on the image's PATH. Nothing in the image runs.
func (dockerRuntime) Extract(ctx context.Context, ref, program string, to io.Writer, progress func(string)) error {
	return withIdleContainer(ctx, ref, progress, func(api *client.Client, id string) error {
		found, err := api.ContainerInspect(ctx, id)
		if err != nil {
			return err
		}
		places := placesOf(program, found.Config.Env)
		for _, place := range places {
			if err := copyFile(ctx, api, id, place, to); !cerrdefs.IsNotFound(err) {
				return err
			}
		}
		return fmt.Errorf("the image %s has no %s: looked at %s", ref, program, strings.Join(places, ", "))
	})
}

// ExtractFolder copies the libraries in a folder of an image into the folder to.
// It takes what lies directly in the folder, and a link becomes a copy.
func (dockerRuntime) ExtractFolder(ctx context.Context, ref, folder, to string, progress func(string)) error {
	return withIdleContainer(ctx, ref, progress, func(api *client.Client, id string) error {
		reply, _, err := api.CopyFromContainer(ctx, id, folder+"/.")
		if err != nil {
			return fmt.Errorf("copying %s out of the image %s: %w", folder, ref, err)
		}
		defer func() { _ = reply.Close() }()
		for archive := tar.NewReader(reply); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			name := path.Clean(header.Name)
			if header.Typeflag == tar.TypeDir || strings.Contains(name, "/") {
				continue
			}
			file, err := os.OpenFile(filepath.Join(to, name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
			if err != nil {
				return err
			}
			if header.Typeflag == tar.TypeReg {
				_, err = io.CopyN(file, archive, header.Size)
			} else {
				err = copyFile(ctx, api, id, path.Join(folder, name), file)
			}
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
		}
	})
}

// withIdleContainer calls read with a container of the image that never starts.
func withIdleContainer(ctx context.Context, ref string, progress func(string), read func(api *client.Client, id string) error) (err error) {
	api, err := connect(ctx)
	if err != nil {
		return err
	}
	owner, err := newOwner("extract", false)
	if err != nil {
		return errors.Join(err, api.Close())
	}
	r := newRun(api, cluster.Spec{Run: "extract", Progress: progress}, owner)
	defer func() { err = errors.Join(err, r.Close(ctx)) }()
	image, err := r.pullIfAbsent(ctx, ref)
	if err != nil {
		return err
	}
	createCtx, cancel := unabandoned(ctx)
	defer cancel()
	config := &container.Config{Image: image, Entrypoint: agentCommand(), Labels: owner.labels}
	created, err := api.ContainerCreate(createCtx, config, &container.HostConfig{NetworkMode: network.NetworkNone}, nil, nil, r.name())
	if err != nil {
		return fmt.Errorf("creating a container of %s: %w", ref, err)
	}
	return read(api, created.ID)
}

func placesOf(program string, env []string) []string {
	if strings.Contains(program, "/") {
		return []string{program}
	}
	dirs := defaultPath
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			dirs = value
		}
	}
	var places []string
	for dir := range strings.SplitSeq(dirs, ":") {
		places = append(places, path.Join("/", dir, program))
	}
	return places
}

func copyFile(ctx context.Context, api *client.Client, id, name string, to io.Writer) error {
	stat, err := api.ContainerStatPath(ctx, id, name)
	if err != nil {
		return err
	}
	// The engine has followed every link, within the container.
	if stat.LinkTarget != "" {
		name = stat.LinkTarget
	}
	reply, _, err := api.CopyFromContainer(ctx, id, name)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }()
	archive := tar.NewReader(reply)
	header, err := archive.Next()
	if err != nil {
		return fmt.Errorf("copying %s out of the image: %w", name, err)
	}
	if header.Typeflag != tar.TypeReg {
		return fmt.Errorf("%s in the image is not a file", name)
	}
	_, err = io.CopyN(to, archive, header.Size)
	return err
}
