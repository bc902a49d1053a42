package composefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
)

// NodeFile is a copy of a file that a service mounts.
type NodeFile struct {
	systems.File
	// InVolume means that it is part of the data, and so goes wherever that is copied.
	InVolume bool
	// Secret means that all of it is one.
	Secret bool
}

// For returns the file for a server that runs as a user. The copy belongs to root, and the
// original may have been that user's own. Some servers refuse a key that others can read,
// so for root the mode stays.
func (f NodeFile) For(user string) systems.File {
	if name, _, _ := strings.Cut(user, ":"); name != "" && name != "root" && name != "0" {
		owner := f.Mode & 0o500
		f.Mode |= owner>>3 | owner>>6
	}
	return f.File
}

// hostClock are mounts that only give a container the host's time zone.
var hostClock = []string{"/etc/localtime", "/etc/timezone"}

func (r *reader) takeVolumes(s *Service, c types.ServiceConfig, service *Tree) error {
	for i, v := range c.Volumes {
		at := service.Get("volumes", strconv.Itoa(i))
		var err error
		switch {
		case v.Type == types.VolumeTypeTmpfs:
			// The image's own directory stands in, but a restart does not empty that.
			r.ignore("tmpfs", s.Name)
		case v.Type == types.VolumeTypeVolume:
			err = r.takeVolume(s, v)
		case v.Type != types.VolumeTypeBind:
			err = fmt.Errorf("a node cannot have a mount of the type %q", v.Type)
		case strings.HasSuffix(v.Source, ".sock"):
			err = fmt.Errorf("through the socket %s, %s would reach what is outside the run", v.Source, s.Name)
		case slices.Contains(hostClock, v.Source):
			r.ignore(v.Source, s.Name)
		default:
			err = r.takeBind(s, v)
		}
		if err != nil {
			return r.errorAt(at, "%w%s", err, omitAdvice)
		}
	}
	return nil
}

// share notes that a service mounts something, and returns the others that do.
func (r *reader) share(source string, s *Service) []string {
	others := r.mounters[source]
	if s.Replicas > 1 {
		others = append(others, "its other replicas")
	}
	r.mounters[source] = append(r.mounters[source], s.Name)
	return slices.DeleteFunc(slices.Clone(others), func(name string) bool { return name == s.Name })
}

// takeVolume gives the service a fresh volume. One that exists under that name is the user's, and is never touched.
func (r *reader) takeVolume(s *Service, v types.ServiceVolumeConfig) error {
	if v.Source != "" {
		if others := r.share(v.Source, s); len(others) > 0 {
			return fmt.Errorf("%s shares the volume %q with %s, and each node of a run has storage of its own", s.Name, v.Source, others[0])
		}
		if declared := r.project.Volumes[v.Source]; bool(declared.External) || len(declared.DriverOpts) > 0 {
			r.Limits = append(r.Limits, fmt.Sprintf("%s gets a fresh volume in place of %q, whose content is neither read nor changed", s.Name, v.Source))
		}
	}
	volume := cluster.VolumeAt(v.Target)
	volume.Empty = v.Volume != nil && v.Volume.NoCopy
	s.Image.Volumes = append(s.Image.Volumes, volume)
	return nil
}

// takeBind copies a file or a folder. A folder that the service may write to counts as its data.
func (r *reader) takeBind(s *Service, v types.ServiceVolumeConfig) error {
	source := filepath.Clean(v.Source)
	if !filepath.IsLocal(source) || strings.HasPrefix(source, "~") {
		return fmt.Errorf("a run copies what is mounted, and only from the folder of this file, which %s is not in", v.Source)
	}
	names, err := r.Folder.List(source)
	if err != nil {
		return err
	}
	isFolder := !slices.Equal(names, []string{source})
	if isFolder {
		volume := cluster.VolumeAt(v.Target)
		volume.Empty = true
		if v.ReadOnly {
			volume.Name = ""
		}
		s.Image.Volumes = append(s.Image.Volumes, volume)
	}
	if isFolder && !v.ReadOnly && len(r.share(source+"/", s)) > 0 && !slices.Contains(r.copied, source) {
		r.copied = append(r.copied, source)
	}
	for _, name := range names {
		content, mode, err := r.Folder.Read(name)
		below, failed := filepath.Rel(source, name)
		if err := errors.Join(err, failed); err != nil {
			return err
		}
		file := systems.File{Path: path.Join(v.Target, filepath.ToSlash(below)), Data: content, Mode: mode}
		s.Files = append(s.Files, NodeFile{File: file, InVolume: isFolder && !v.ReadOnly})
	}
	return nil
}

func (r *reader) takeFiles(s *Service, c types.ServiceConfig, _ *Tree) error {
	for _, ref := range c.Configs {
		if err := r.takeFile(s, types.FileReferenceConfig(ref), types.FileObjectConfig(r.project.Configs[ref.Source]), "/"); err != nil {
			return r.errorAt(r.Tree.Get("configs", ref.Source), "%w", err)
		}
	}
	for _, ref := range c.Secrets {
		if err := r.takeFile(s, types.FileReferenceConfig(ref), types.FileObjectConfig(r.project.Secrets[ref.Source]), "/run/secrets"); err != nil {
			return r.errorAt(r.Tree.Get("secrets", ref.Source), "%w", err)
		}
		s.Files[len(s.Files)-1].Secret = true
	}
	return nil
}

func (r *reader) takeFile(s *Service, ref types.FileReferenceConfig, object types.FileObjectConfig, dir string) (err error) {
	file := systems.File{Path: cmp.Or(ref.Target, ref.Source), Data: []byte(object.Content), Mode: 0o444}
	if !path.IsAbs(file.Path) {
		file.Path = path.Join(dir, file.Path)
	}
	switch {
	case bool(object.External):
		return fmt.Errorf("%q is kept outside this file, where a run cannot read it", ref.Source)
	case object.File != "":
		file.Data, file.Mode, err = r.Folder.Read(filepath.Clean(object.File))
	case object.Environment != "":
		value, set := r.lookUp(object.Environment)
		if !set {
			return fmt.Errorf("the variable %s is not set", object.Environment)
		}
		file.Data = []byte(value)
	}
	if ref.Mode != nil && object.File == "" {
		file.Mode = fs.FileMode(*ref.Mode).Perm()
	}
	s.Files = append(s.Files, NodeFile{File: file})
	return err
}
