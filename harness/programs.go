package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/runlog"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

const (
	// versionTimeout allows for a large binary on a cold disk.
	versionTimeout = 20 * time.Second
	// imageRuntime is the runtime that can run a published image.
	imageRuntime = "docker"
)

var (
	versionText = regexp.MustCompile(`\d+\.\d+\.\d+`)
	// shortVersionText is for a program such as PostgreSQL, whose versions have two parts.
	shortVersionText = regexp.MustCompile(`\b\d+\.\d+\b`)
)

// findVersion checks the supplied binaries, and settles which version runs and
// in which image.
func (j *Job) findVersion() (err error) {
	sc, main := j.Scenario, j.main()
	if sc.Version != "" {
		j.stated, err = servers.Normalize(sc.Version)
		if err != nil {
			return sc.ErrorAt("version", err)
		}
	}
	j.supplied, j.later = map[string]servers.Binary{}, map[string]servers.Binary{}
	var reported string
	for _, b := range j.options.Binaries {
		if taken, err := j.supplyLater(b); err != nil {
			return err
		} else if taken {
			continue
		}
		p, err := nearest.Find("program", cmp.Or(b.Name, main.Name), j.system.Programs, func(p systems.Program) string { return p.Name })
		if err != nil {
			return fmt.Errorf("--binary: %w", err)
		}
		j.supplied[p.Name], err = j.suppliedProgram(p, b.Path)
		if err != nil {
			return err
		}
		if p.Name == main.Name {
			// If it cannot be asked, the run itself will tell why.
			output, _ := j.askVersion(p, j.supplied[p.Name])
			reported = j.compareVersion(b.Path, output)
		}
	}
	sc.Version = cmp.Or(j.stated, reported, j.system.Version)
	return j.findImage()
}

// suppliedProgram takes the user's file, which is an executable or the command of a package.
func (j *Job) suppliedProgram(p systems.Program, file string) (servers.Binary, error) {
	binary, err := servers.FileFor(j.options.Agent, file)
	if errors.Is(err, servers.ErrScript) && p.Layout != nil {
		return servers.Cache{}.Unwrap(p.Name, file, *p.Layout)
	}
	if errors.Is(err, servers.ErrScript) && p.Script {
		if !filepath.IsAbs(file) {
			file = "." + string(filepath.Separator) + file
		}
		return servers.Script(p.Name, file)
	}
	return binary, err
}

// findImage turns to upstream's image where nothing else was asked for.
func (j *Job) findImage() error {
	main, runtime := j.main(), j.options.Runtime
	if _, supplied := j.supplied[main.Name]; supplied || j.options.Image != "" || main.Image == nil || runtime == nil || j.options.Stock != nil {
		return nil
	}
	image := main.Image(j.Scenario.Version)
	switch {
	case runtime.Name() == imageRuntime:
		j.options.Image, j.stated = image, j.Scenario.Version
	case !hasSource(main):
		return fmt.Errorf("%s is published only as the image %s, which the %s runtime cannot run: use --runtime %s, or pass --binary %s=PATH",
			j.system.Name, image, runtime.Name(), imageRuntime, main.Name)
	}
	return nil
}

// hasSource reports whether the program can be had outside an image.
func hasSource(p systems.Program) bool { return p.Package != "" || p.Archive != nil || p.Command != "" }

// versionIn returns the version in a program's output, or "".
func versionIn(output []byte) string {
	version, _ := servers.Normalize(string(versionText.Find(output)))
	return version
}

// compareVersion returns the version in a program's output, and warns if the
// run was told another.
func (j *Job) compareVersion(origin string, output []byte) string {
	reported := versionIn(output)
	if reported != "" && j.stated != "" && reported != j.stated {
		j.options.tell(fmt.Sprintf("warning: %s reports version %s, and this run is for %s", origin, reported, j.stated))
	}
	return reported
}

// programs are the executables of one run.
type programs struct {
	files   []cluster.Program
	servers []history.Server
	// places says where nodes find each program: in a file that was brought
	// along, or else in the image.
	places map[release]place
	// images holds, by kind, those of the roles that run in one.
	images map[string]cluster.Image
}

// release is a program for one version of the system.
type release struct{ program, version string }

type place struct{ file, inImage string }

// fetch gets each of the system's programs for each version that the plan uses.
func (j *Job) fetch(ctx context.Context) (*programs, error) {
	if j.options.Stock != nil {
		return j.fromStock(j.options.Stock)
	}
	j.noteUntested()
	first := j.Scenario.Version
	all := &programs{places: map[release]place{}, images: map[string]cluster.Image{}}
	for _, version := range slices.Concat([]string{first}, j.layout.Versions) {
		for _, p := range j.system.Programs {
			at := release{p.Name, version}
			if _, done := all.places[at]; done {
				continue
			}
			if version != first && j.companion(p) {
				all.places[at] = all.places[release{p.Name, first}]
				continue
			}
			server, binary, err := j.obtain(ctx, p, version)
			if err != nil {
				return nil, err
			}
			all.servers = append(all.servers, server)
			if binary.Path == "" {
				all.places[at] = place{inImage: cmp.Or(p.Path, p.Name)}
				continue
			}
			file := p.Name + "-" + server.Version
			all.places[at] = place{file: file}
			all.files = append(all.files, cluster.Program{Name: file, Path: binary.Path, Digest: binary.Digest})
		}
	}
	if err := checkDistinct(all.servers); err != nil {
		return nil, err
	}
	return all, j.fetchImages(ctx, all)
}

// checkDistinct refuses an upgrade to the very program that the cluster starts on.
func checkDistinct(all []history.Server) error {
	for _, s := range all[min(1, len(all)):] {
		if s.Digest != "" && s.Name == all[0].Name && s.Digest == all[0].Digest {
			return fmt.Errorf("%s is the same program as %s, so changing to it would test nothing", s.Origin, all[0].Origin)
		}
	}
	return nil
}

// companion reports whether the program is the same for every version of the system.
func (j *Job) companion(p systems.Program) bool {
	return p.Name != j.main().Name && (p.Version != "" || p.Command != "")
}

// obtain gets one program. The binary is empty for one that the image holds.
func (j *Job) obtain(ctx context.Context, p systems.Program, version string) (history.Server, servers.Binary, error) {
	var (
		cache            = servers.Cache{Progress: j.options.tell}
		server           = history.Server{Name: p.Name, Version: cmp.Or(p.Version, version)}
		binary, supplied = j.supplied[p.Name]
		err              error
	)
	first := version == j.Scenario.Version
	if !first {
		binary, supplied = j.later[version]
		supplied = supplied && p.Name == j.main().Name
	}
	switch {
	case supplied:
		server.Source, server.Origin = "binary", binary.Path
	case first && j.options.Image != "" && (!j.companion(p) || p.Path != "" || !hasSource(p)):
		server.Source, server.Origin, server.Version = "image", j.options.Image, cmp.Or(j.stated, runlog.UnknownVersion)
	case p.Package != "":
		var companions []string
		if p.Companions != nil {
			companions = p.Companions(server.Version)
		}
		server.Source, server.Origin = "module", p.Package
		binary, err = cache.Build(ctx, p.Name, p.Package, server.Version, companions...)
	case p.Archive != nil:
		server.Source, server.Origin = "archive", p.Archive(server.Version)
		binary, err = cache.Download(ctx, p.Name, server.Version, server.Origin, p.Name)
	case p.Command != "":
		find := servers.Command
		if p.Script {
			find = servers.Script
		}
		binary, err = find(p.Name, p.Command)
		server.Source, server.Origin = "binary", binary.Path
		if !j.companion(p) {
			// The system itself names it, so no flag is needed to run it again.
			server.Source = "command"
		}
	default:
		err = fmt.Errorf("there is no way to get %s %s: pass --binary %s=PATH, or --image", p.Name, server.Version, p.Name)
	}
	if err == nil && (server.Source == "command" || server.Source == "binary" && j.companion(p)) {
		output, _ := j.options.askAnywhere(ctx, p, binary) // the version is then unknown
		short, _ := servers.Normalize(string(shortVersionText.Find(output)))
		server.Version = cmp.Or(versionIn(output), short, runlog.UnknownVersion)
	}
	server.Digest = binary.Digest
	return server, binary, err
}

// path finds a program on a node.
func (p *programs) path(node *cluster.Node, name, version string) string {
	at := p.places[release{name, version}]
	if at.file != "" {
		return path.Join(node.ProgramDir, at.file)
	}
	return cmp.Or(at.inImage, name)
}

// inImage completes the records of the programs that come with an image.
func (p *programs) inImage(id string) {
	for i := range p.servers {
		p.servers[i].Digest = cmp.Or(p.servers[i].Digest, id)
	}
}

// checkImage runs the image's server once, to see that it is there and which version it is.
func (j *Job) checkImage(ctx context.Context, p *programs, node *cluster.Node) error {
	main := j.main()
	if p.servers[0].Source != "image" || slices.Contains(j.inImages, j.system.Kinds[0]) || len(main.VersionArgs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	output, err := node.Run(ctx, cluster.Process{Name: main.Name, Path: p.path(node, main.Name, j.Scenario.Version), Args: main.VersionArgs})
	if err != nil {
		return fmt.Errorf("run %s in the image %s: %w", main.Name, j.options.Image, err)
	}
	reported := j.compareVersion(j.options.Image, append(output.Stdout, output.Stderr...))
	// The adapter has chosen its flags and requests for the default version.
	if j.stated == "" && reported != "" && semver.MajorMinor(reported) != semver.MajorMinor(j.Scenario.Version) {
		return fmt.Errorf("%s holds %s %s: pass --version %[3]s", j.options.Image, main.Name, reported)
	}
	return nil
}
