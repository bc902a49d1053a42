package harness

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// versionTimeout allows for a large binary on a cold disk.
const versionTimeout = 20 * time.Second

var versionText = regexp.MustCompile(`\d+\.\d+\.\d+`)

// findVersion checks the supplied binaries, and settles which version runs.
func (j *Job) findVersion() (err error) {
	sc := j.Scenario
	if sc.Version != "" {
		if j.stated, err = servers.Normalize(sc.Version); err != nil {
			return sc.ErrorAt("version", err)
		}
	}
	j.supplied = map[string]servers.Binary{}
	var reported string
	for _, b := range j.options.Binaries {
		main := j.system.Programs[0]
		p, err := nearest.Find("program", cmp.Or(b.Name, main.Name), j.system.Programs, func(p systems.Program) string { return p.Name })
		if err != nil {
			return fmt.Errorf("--binary: %w", err)
		}
		if j.supplied[p.Name], err = servers.File(b.Path); err != nil {
			return err
		}
		if p.Name == main.Name && len(p.VersionArgs) > 0 {
			ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
			// A binary that cannot run here may still run on the nodes.
			output, _ := exec.CommandContext(ctx, j.supplied[p.Name].Path, p.VersionArgs...).CombinedOutput()
			cancel()
			reported = j.compareVersion(b.Path, output)
		}
	}
	sc.Version = cmp.Or(j.stated, reported, j.system.Version)
	return nil
}

// compareVersion returns the version in a program's output, and warns if the
// run was told another.
func (j *Job) compareVersion(origin string, output []byte) string {
	reported, err := servers.Normalize(string(versionText.Find(output)))
	if err != nil {
		return ""
	}
	if j.stated != "" && reported != j.stated {
		j.options.tell(fmt.Sprintf("warning: %s reports version %s, and this run is for %s", origin, reported, j.stated))
	}
	return reported
}

// programs are the executables of one run.
type programs struct {
	files   []cluster.Program
	servers []history.Server
}

func fileName(program, version string) string { return program + "-" + version }

// fetch gets each of the system's programs at each version that the plan uses.
func (j *Job) fetch(ctx context.Context) (*programs, error) {
	cache := servers.Cache{Progress: j.options.tell}
	all := &programs{}
	for i, version := range append([]string{j.Scenario.Version}, j.layout.Versions...) {
		if i > 0 && version == j.Scenario.Version {
			continue
		}
		for _, p := range j.system.Programs {
			server := history.Server{Name: p.Name, Version: version}
			binary, supplied := j.supplied[p.Name]
			switch {
			case supplied && i == 0:
				server.Source, server.Origin = "binary", binary.Path
			case j.options.Image != "":
				server.Source, server.Origin, server.Version = "image", j.options.Image, cmp.Or(j.stated, "unknown")
			default:
				var err error
				var companions []string
				if p.Companions != nil {
					companions = p.Companions(version)
				}
				if binary, err = cache.Build(ctx, p.Name, p.Package, version, companions...); err != nil {
					return nil, err
				}
				server.Source, server.Origin = "module", p.Package
			}
			if server.Digest = binary.Digest; binary.Path != "" {
				all.files = append(all.files, cluster.Program{Name: fileName(p.Name, version), Path: binary.Path, Digest: binary.Digest})
			}
			all.servers = append(all.servers, server)
		}
	}
	return all, nil
}

// path finds a program on a node. One that was not brought along is on the image's PATH.
func (p *programs) path(node *cluster.Node, name, version string) string {
	file := fileName(name, version)
	if slices.ContainsFunc(p.files, func(f cluster.Program) bool { return f.Name == file }) {
		return path.Join(node.ProgramDir, file)
	}
	return name
}

// inImage completes the records of the programs that come with an image.
func (p *programs) inImage(id string) {
	for i := range p.servers {
		p.servers[i].Digest = cmp.Or(p.servers[i].Digest, id)
	}
}

// checkImage runs the image's server once, to see that it is there and which version it is.
func (j *Job) checkImage(ctx context.Context, p *programs, node *cluster.Node) error {
	main := j.system.Programs[0]
	if p.servers[0].Source != "image" || len(main.VersionArgs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	output, err := node.Run(ctx, cluster.Process{Name: main.Name, Path: p.path(node, main.Name, j.Scenario.Version), Args: main.VersionArgs})
	if err != nil {
		return fmt.Errorf("run %s in the image %s: %w", main.Name, j.options.Image, err)
	}
	j.compareVersion(j.options.Image, append(output.Stdout, output.Stderr...))
	return nil
}
