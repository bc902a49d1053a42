package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
)

// Inspect returns how an image is run, and pulls it if it is absent. Progress is told of that.
func Inspect(ctx context.Context, ref string, progress func(string)) (_ cluster.Image, err error) {
	api, err := connect(ctx)
	if err != nil {
		return cluster.Image{}, err
	}
	defer func() { err = errors.Join(err, api.Close()) }()
	id, err := newRun(api, cluster.Spec{Progress: progress}, owner{}).pullIfAbsent(ctx, ref)
	if err != nil {
		return cluster.Image{}, err
	}
	found, err := api.ImageInspect(ctx, id)
	if err != nil {
		return cluster.Image{}, fmt.Errorf("the image %s: %w", ref, err)
	}
	image := cluster.Image{ID: id}
	if c := found.Config; c != nil {
		image.Entrypoint, image.Command, image.User, image.Dir = c.Entrypoint, c.Cmd, c.User, c.WorkingDir
		image.Volumes = slices.Sorted(maps.Keys(c.Volumes))
		if c.Healthcheck != nil {
			image.Health = c.Healthcheck.Test
		}
	}
	return image, nil
}

// FirstPresent returns the first of some images that the engine has, or "". It pulls none.
func FirstPresent(ctx context.Context, refs []string) (_ string, err error) {
	api, err := connect(ctx)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, api.Close()) }()
	for _, ref := range refs {
		if _, err := api.ImageInspect(ctx, ref); err == nil {
			return ref, nil
		}
	}
	return "", nil
}
