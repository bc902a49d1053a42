package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"
)

type kind string

const (
	kindContainer kind = "container"
	kindNetwork   kind = "network"
	kindVolume    kind = "volume"
)

// A thing is something that a run has in the engine.
type thing struct {
	kind     kind
	id, name string
	labels   map[string]string
	created  time.Time
	running  bool
}

func (t thing) String() string { return string(t.kind) + " " + t.name }

// listThings finds everything with a label, given as "key" or "key=value".
func listThings(ctx context.Context, api *client.Client, label string) ([]thing, error) {
	filter := filters.NewArgs(filters.Arg("label", label))
	var things []thing
	containers, err := api.ContainerList(ctx, container.ListOptions{All: true, Filters: filter})
	if err != nil {
		return nil, fmt.Errorf("listing containers: %w", err)
	}
	for _, c := range containers {
		things = append(things, thing{
			kind: kindContainer, id: c.ID, name: strings.TrimPrefix(strings.Join(c.Names, ","), "/"), labels: c.Labels,
			created: time.Unix(c.Created, 0), running: c.State == container.StateRunning || c.State == container.StatePaused,
		})
	}
	networks, err := api.NetworkList(ctx, network.ListOptions{Filters: filter})
	if err != nil {
		return nil, fmt.Errorf("listing networks: %w", err)
	}
	for _, n := range networks {
		things = append(things, thing{kind: kindNetwork, id: n.ID, name: n.Name, labels: n.Labels, created: n.Created})
	}
	volumes, err := api.VolumeList(ctx, volume.ListOptions{Filters: filter})
	if err != nil {
		return nil, fmt.Errorf("listing volumes: %w", err)
	}
	for _, v := range volumes.Volumes {
		created, err := time.Parse(time.RFC3339, v.CreatedAt)
		if err != nil {
			created = time.Now() // Of unknown age, it must not look abandoned.
		}
		things = append(things, thing{kind: kindVolume, id: v.Name, name: v.Name, labels: v.Labels, created: created})
	}
	return things, nil
}

// removeThings removes all that it can, and names what is gone.
func removeThings(ctx context.Context, api *client.Client, things []thing) ([]string, error) {
	failures := make([]error, len(things))
	// Containers go first, since they hold the rest.
	for _, containers := range []bool{true, false} {
		var calls errgroup.Group
		calls.SetLimit(parallelCalls)
		for i, t := range things {
			if (t.kind == kindContainer) == containers {
				calls.Go(func() error {
					failures[i] = t.remove(ctx, api)
					return nil
				})
			}
		}
		_ = calls.Wait()
	}
	var removed []string
	for i, t := range things {
		if failures[i] == nil {
			removed = append(removed, t.String())
		}
	}
	return removed, errors.Join(failures...)
}

func (t thing) remove(ctx context.Context, api *client.Client) error {
	var err error
	switch t.kind {
	case kindContainer:
		err = removeContainer(ctx, api, t.id)
	case kindNetwork:
		err = api.NetworkRemove(ctx, t.id)
		if err != nil {
			// Losing a race with another remover has no error code of its own.
			if _, gone := api.NetworkInspect(ctx, t.id, network.InspectOptions{}); cerrdefs.IsNotFound(gone) {
				return nil
			}
		}
	case kindVolume:
		err = api.VolumeRemove(ctx, t.id, true)
	}
	if err != nil && !cerrdefs.IsNotFound(err) {
		return fmt.Errorf("removing %s: %w", t, err)
	}
	return nil
}

// removeContainer returns when the container and its anonymous volumes are gone,
// even if it is somebody else who removes it.
func removeContainer(ctx context.Context, api *client.Client, id string) error {
	for {
		err := api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		if !cerrdefs.IsConflict(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
