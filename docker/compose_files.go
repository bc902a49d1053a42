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
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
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
	// controllerRecipe is there only if the controller has an image of its own.
	controllerRecipe = "controller.Dockerfile"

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
	Image, ImageDir, Program, Command string
	ControllerImage, ControllerRecipe string
	Role, SocketDir, FolderDir        string
	Tmpfs                             []string
	Nodes                             []service
	Names                             string
	// Network is the first three bytes of every address, as a variable with a default.
	Network                        string
	NetworkVariable, NodesVariable string
	ControllerByte                 int
}

// A service is a node, and the last byte of its address.
type service struct {
	Name string
	Byte int
}

// CheckCompose says why WriteCompose could not describe the spec. It needs no programs.
func CheckCompose(spec cluster.Spec, c ComposeController) error {
	for _, image := range []string{spec.Image, c.Image} {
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
	forNodes, forController, err := writeImages(ctx, filepath.Join(dir, imageDir), spec, c)
	if err != nil {
		return err
	}
	p := project{
		Image: forNodes, ImageDir: imageDir, Program: agentCommand()[0], Command: c.Command,
		ControllerImage: forController, ControllerRecipe: controllerRecipe,
		Role: cluster.SocketRole, SocketDir: cluster.SocketDir, FolderDir: folderDir,
		Tmpfs: []string{nodeDir + ":exec,mode=755", "/run:exec,mode=755", "/tmp:exec,mode=1777"},
		Names: strings.Join(spec.Nodes, ", "),
		// Drawn at random, so that two folders can be up at once.
		Network:         fmt.Sprintf("${%s:-%s.%d}", networkVariable, composePool, rand.IntN(256)),
		NetworkVariable: networkVariable, NodesVariable: nodesVariable, ControllerByte: controllerByte,
	}
	if spec.DataSize > 0 {
		p.Tmpfs = append(p.Tmpfs, fmt.Sprintf("%s:exec,mode=700,size=%d", path.Join(nodeDir, cluster.DataDir), spec.DataSize))
	}
	for i, name := range spec.Nodes {
		p.Nodes = append(p.Nodes, service{Name: name, Byte: firstSlotByte + i})
	}
	all, err := template.ParseFS(templates, "templates/*")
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

// writeImages fills a build context, and names its images. The controller's is
// empty where it shares the nodes'.
func writeImages(ctx context.Context, dir string, spec cluster.Spec, c ComposeController) (forNodes, forController string, err error) {
	files := &bundle.Bundle{}
	if err := files.AddProgram(ctx, agentRoot, agentName, cmp.Or(spec.Agent, "/proc/self/exe")); err != nil {
		return "", "", fmt.Errorf("the agent: %w", err)
	}
	for _, p := range spec.Programs {
		if err := files.AddProgram(ctx, imagePrograms, p.Name, p.Path); err != nil {
			return "", "", fmt.Errorf("the program %s: %w", p.Name, err)
		}
	}
	if c.Driver != "" {
		if err := files.AddProgram(ctx, driverRoot, driverName, c.Driver); err != nil {
			return "", "", fmt.Errorf("the driver: %w", err)
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", "", err
	}
	content := sha256.New()
	if err := writeArchive(filepath.Join(dir, filesName), files, content); err != nil {
		return "", "", err
	}
	if spec.Image == "" {
		if err := writeArchive(filepath.Join(dir, baseName), baseImage(), content); err != nil {
			return "", "", err
		}
	}
	forNodes, err = writeRecipe(filepath.Join(dir, "Dockerfile"), spec.Image, content.Sum(nil))
	if err == nil && c.Image != "" && c.Image != spec.Image {
		forController, err = writeRecipe(filepath.Join(dir, controllerRecipe), c.Image, content.Sum(nil))
	}
	return forNodes, forController, err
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
