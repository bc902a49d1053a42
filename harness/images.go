package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// findRoleImages settles which kinds of node run in images of their own, and
// leaves out the programs that are then not needed.
func (j *Job) findRoleImages() error {
	runtime := j.options.Runtime
	hasImages := runtime == nil || runtime.Name() == imageRuntime || j.options.Stock != nil
	var spared, needed []string
	for _, kind := range j.system.Kinds {
		switch role := j.system.Role(kind); {
		case role.Image != nil && hasImages:
			j.inImages, spared = append(j.inImages, kind), append(spared, role.Programs...)
		case role.Image != nil && !role.Image.Optional:
			return fmt.Errorf("%s runs in an image, which the %s runtime cannot run: use --runtime %s", kind, runtime.Name(), imageRuntime)
		default:
			needed = append(needed, role.Programs...)
		}
	}
	all := len(j.inImages) == len(j.system.Kinds)
	if all && (j.options.Image != "" || len(j.options.Binaries) > 0) {
		return fmt.Errorf("each node of %s runs in the image that its file names, so --image and --binary do not apply", j.system.Name)
	}
	j.system.Programs = slices.DeleteFunc(slices.Clone(j.system.Programs), func(p systems.Program) bool {
		return all || slices.Contains(spared, p.Name) && !slices.Contains(needed, p.Name)
	})
	return nil
}

// main is the server under test. It has no name if every node runs in its role's image.
func (j *Job) main() systems.Program {
	if len(j.system.Programs) == 0 {
		return systems.Program{}
	}
	return j.system.Programs[0]
}

// checkScripts refuses a script where the nodes would have no interpreter.
func (j *Job) checkScripts() error {
	if runtime := j.options.Runtime; runtime == nil || runtime.Name() != imageRuntime || j.options.Image != "" {
		return nil
	}
	for _, p := range j.system.Programs {
		if _, supplied := j.supplied[p.Name]; !p.Script || supplied || p.Command == "" {
			continue
		}
		if _, err := servers.Command(p.Name, p.Command); errors.Is(err, servers.ErrScript) {
			return fmt.Errorf("%s is a script, and on docker the nodes have no interpreter: use --runtime local, or name an image that has one", p.Name)
		}
	}
	return nil
}

// fetchImages gets the roles' images.
func (j *Job) fetchImages(ctx context.Context, all *programs) (err error) {
	for _, kind := range j.inImages {
		wanted := j.system.Role(kind).Image
		name := wanted.Name
		if name == "" {
			name, err = docker.FirstPresent(ctx, wanted.Built)
		}
		if err == nil && name == "" {
			err = fmt.Errorf("the engine has no %s: build it first, as with docker compose build", wanted.Built[0])
		}
		if err == nil {
			all.images[kind], err = docker.Inspect(ctx, name, j.options.tell)
		}
		if err != nil {
			return fmt.Errorf("the image of %s: %w", kind, err)
		}
		_, tag, _ := strings.Cut(path.Base(name), ":")
		all.servers = append(all.servers, history.Server{
			Name: kind, Version: cmp.Or(tag, "latest"), Source: history.RoleSource, Origin: name, Digest: all.images[kind].ID,
		})
	}
	return j.useImages(all)
}

func (j *Job) useImages(all *programs) error {
	if adapter, ok := j.adapter.(systems.Containerized); ok {
		return adapter.UseImages(all.images)
	}
	return nil
}

// containers describes the slots whose kinds have images. A spare is made for the first kind.
func (j *Job) containers(all *programs) map[string]cluster.Container {
	bySlot := map[string]cluster.Container{}
	for _, slot := range j.layout.Slots {
		kind := cmp.Or(slot.Kind, j.system.Kinds[0])
		i := slices.IndexFunc(all.servers, func(s history.Server) bool { return s.Source == history.RoleSource && s.Name == kind })
		if i < 0 {
			continue
		}
		wanted := j.system.Role(kind).Image
		c := cluster.Container{Image: all.servers[i].Origin, Volumes: slices.Clone(wanted.Volumes)}
		if slot.Kind != "" {
			c.Hostname = wanted.Hostname
		}
		for _, declared := range all.images[kind].Volumes {
			declared = path.Clean(declared)
			if !slices.ContainsFunc(c.Volumes, func(v cluster.Volume) bool { return v.Path == declared }) {
				c.Volumes = append(c.Volumes, cluster.VolumeAt(declared))
			}
		}
		bySlot[slot.Name] = c
	}
	return bySlot
}
