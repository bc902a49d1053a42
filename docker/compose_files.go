package docker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/template"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/docker/internal/bundle"
)

const (
	// composePool is beside the runtime's own. A file's subnet is fixed, so it
	// could not give way to a run that had drawn the same one.
	composePool = "10.214"
	// controllerByte gives the clients their address, as the gateway's does in a run from the host.
	controllerByte = 2

	networkVariable = "SUNDER_NETWORK"
	nodesVariable   = "SUNDER_NODES"

	// folderDir is where the controller sees the folder that holds the Compose file.
	folderDir = "/sunder/folder"
	imageDir  = "image"
	// filesName is an archive because a zip file or an upload would lose a program's mode.
	filesName = "files.tar"
	// baseName holds what an empty image lacks, and no other image may lose.
	baseName = "base.tar"

	driverRoot, driverName = "/sunder/driver", "driver"
)

var (
	//go:embed templates
	templates embed.FS

	// These go into a Dockerfile and into YAML as they are.
	imageReference = regexp.MustCompile(`^\w[\w./:@-]*$`)
	serviceName    = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// ComposeController describes the service that runs the plan.
type ComposeController struct {
	// Command is the argument of the agent's program, which is to use Composed.
	Command string
	// Image is what it is built on, if not on the same as the nodes.
	Image string
	// Driver is an executable on this machine, if any. It is at ComposedDriver there.
	Driver string
}

// ComposedDriver is where the controller has its Driver.
const ComposedDriver = driverRoot + "/bin/" + driverName

// project is what the templates are filled with.
type project struct {
	ImageDir, Program, Command string
	Role, SocketDir, FolderDir string
	Capabilities               []string
	Nodes                      []service
	Controller                 service
	Names                      string
	Volumes                    []string
	// Network is the first three bytes of every address, as a variable with a default.
	Network                        string
	NetworkVariable, NodesVariable string
	ControllerByte                 int
}

// A service is a node, or the controller.
type service struct {
	Name, Hostname string
	// Byte is the last of its address.
	Byte  int
	Image string
	// Recipe is set for the service that builds the image, and Builder names that one for the others.
	Recipe, Builder string
	Tmpfs, Mounts   []string
}

// CheckCompose says why WriteCompose could not describe the spec. It needs no programs.
func CheckCompose(spec cluster.Spec, c ComposeController) error {
	images := []string{spec.Image, c.Image}
	for _, own := range spec.Containers {
		images = append(images, own.Image)
		if spec.DataSize > 0 && len(own.Volumes) > 0 {
			return errors.New("under Compose, a volume of limited size would lack what its image puts there, so disk-full cannot be exported for a node with volumes")
		}
	}
	for _, image := range images {
		if image != "" && !imageReference.MatchString(image) {
			return fmt.Errorf("%q is not the name of an image", image)
		}
	}
	switch {
	case len(spec.Nodes) < 1 || len(spec.Nodes) > maxSlots:
		return fmt.Errorf("a Compose file holds 1 to %d nodes, spares included, not %d", maxSlots, len(spec.Nodes))
	case spec.Agent == "" && runtime.GOOS != "linux":
		return errors.New("the containers run sunder itself: name a Linux build of it with --agent")
	}
	for _, name := range spec.Nodes {
		if !serviceName.MatchString(name) || name == "controller" {
			return fmt.Errorf("%q cannot be the name of a node", name)
		}
	}
	return nil
}

// WriteCompose describes the spec's nodes in dir, as docker-compose.yml and the
// makings of an image. It needs no engine. A further service, the controller,
// runs the agent's program in dir with its command; hold.yml adds --keep to that.
func WriteCompose(ctx context.Context, dir string, spec cluster.Spec, c ComposeController) error {
	if err := CheckCompose(spec, c); err != nil {
		return err
	}
	images, err := writeContext(ctx, filepath.Join(dir, imageDir), spec, c)
	if err != nil {
		return err
	}
	p := project{
		ImageDir: imageDir, Program: agentCommand()[0], Command: c.Command,
		Role: cluster.SocketRole, SocketDir: cluster.SocketDir, FolderDir: folderDir,
		Capabilities: capabilities(spec), Names: strings.Join(spec.Nodes, ", "),
		// Drawn at random, so that two folders can be up at once.
		Network:         fmt.Sprintf("${%s:-%s.%d}", networkVariable, composePool, rand.IntN(256)),
		NetworkVariable: networkVariable, NodesVariable: nodesVariable, ControllerByte: controllerByte,
	}
	for i, name := range spec.Nodes {
		node := p.node(spec, name)
		node.Byte = firstSlotByte + i
		if err := images.give(&node, cmp.Or(spec.Containers[name].Image, spec.Image)); err != nil {
			return err
		}
		p.Nodes = append(p.Nodes, node)
	}
	p.Controller.Name = "controller"
	if err := images.give(&p.Controller, cmp.Or(c.Image, spec.Image)); err != nil {
		return err
	}
	all, err := template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	for _, t := range all.Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, p); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, strings.TrimSuffix(t.Name(), ".tmpl")), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// node describes a slot's mounts, and adds its volumes to the project's.
func (p *project) node(spec cluster.Spec, name string) service {
	own, hasOwn := spec.Containers[name]
	node, mounts := service{Name: name, Hostname: cmp.Or(own.Hostname, name)}, inMemory(spec, hasOwn)
	for _, dir := range slices.Sorted(maps.Keys(mounts)) {
		node.Tmpfs = append(node.Tmpfs, dir+":"+mounts[dir])
	}
	for i, v := range own.Volumes {
		volume, options := fmt.Sprintf("%s-%d", name, i), ""
		if v.Empty {
			options = ":nocopy"
		}
		p.Volumes, node.Mounts = append(p.Volumes, volume), append(node.Mounts, volume+":"+v.Path+options)
		if v.Name != "" {
			node.Mounts = append(node.Mounts, volume+":"+dataPath(v)+":nocopy")
		}
	}
	return node
}

// buildContext is a folder from which each base image gets sunder's files.
type buildContext struct {
	dir     string
	content []byte
	// builders holds the first service on each base.
	builders map[string]service
}

// give gives a service the image that is built on a base, and writes the recipe if it is the first to need it.
func (b *buildContext) give(s *service, base string) (err error) {
	if builder, ok := b.builders[base]; ok {
		s.Image, s.Builder = builder.Image, builder.Name
		return nil
	}
	s.Recipe = "Dockerfile"
	if len(b.builders) > 0 {
		s.Recipe = s.Name + ".Dockerfile"
	}
	s.Image, err = writeRecipe(filepath.Join(b.dir, s.Recipe), base, b.content)
	b.builders[base] = *s
	return err
}

func writeContext(ctx context.Context, dir string, spec cluster.Spec, c ComposeController) (*buildContext, error) {
	files := &bundle.Bundle{}
	if err := files.AddProgram(ctx, agentRoot, agentName, cmp.Or(spec.Agent, "/proc/self/exe")); err != nil {
		return nil, fmt.Errorf("the agent: %w", err)
	}
	for _, p := range spec.Programs {
		if err := files.AddProgram(ctx, imagePrograms, p.Name, p.Path); err != nil {
			return nil, fmt.Errorf("the program %s: %w", p.Name, err)
		}
	}
	if c.Driver != "" {
		if err := files.AddProgram(ctx, driverRoot, driverName, c.Driver); err != nil {
			return nil, fmt.Errorf("the driver: %w", err)
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	content := sha256.New()
	if err := writeArchive(filepath.Join(dir, filesName), files, content); err != nil {
		return nil, err
	}
	if spec.Image == "" {
		if err := writeArchive(filepath.Join(dir, baseName), baseImage(), content); err != nil {
			return nil, err
		}
	}
	return &buildContext{dir: dir, content: content.Sum(nil), builders: map[string]service{}}, nil
}

func writeArchive(name string, files *bundle.Bundle, digest io.Writer) error {
	archive, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(files.WriteTar(io.MultiWriter(archive, digest), "/"), archive.Close())
}

// writeRecipe writes a Dockerfile, and returns the name of its image. Compose
// builds no image whose name it finds, so the name must follow the content.
func writeRecipe(name, base string, content []byte) (image string, err error) {
	recipe := fmt.Sprintf("FROM %s\nADD %s /\n", base, filesName)
	if base == "" {
		recipe = fmt.Sprintf("FROM scratch\nADD %s %s /\n", baseName, filesName)
	}
	digest := sha256.Sum256(append(content, recipe...))
	return fmt.Sprintf("sunder-compose:%x", digest[:8]), os.WriteFile(name, []byte(recipe), 0o644)
}
