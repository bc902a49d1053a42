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
)

var (
	//go:embed templates
	templates embed.FS

	// These go into a Dockerfile and into YAML as they are.
	imageReference = regexp.MustCompile(`^\w[\w./:@-]*$`)
	serviceName    = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// project is what the templates are filled with.
type project struct {
	Image, ImageDir, Program, Command string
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
func CheckCompose(spec cluster.Spec) error {
	switch {
	case len(spec.Nodes) < 1 || len(spec.Nodes) > maxSlots:
		return fmt.Errorf("a Compose file holds 1 to %d nodes, spares included, not %d", maxSlots, len(spec.Nodes))
	case spec.Image != "" && !imageReference.MatchString(spec.Image):
		return fmt.Errorf("%q is not the name of an image", spec.Image)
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
// runs the agent's program in dir with the command, which is to use Composed;
// hold.yml adds --keep to that command.
func WriteCompose(ctx context.Context, dir string, spec cluster.Spec, command string) error {
	if err := CheckCompose(spec); err != nil {
		return err
	}
	content, err := writeImage(ctx, filepath.Join(dir, imageDir), spec)
	if err != nil {
		return err
	}
	p := project{
		// Compose builds no image whose name it finds, so the name must follow the content.
		Image: "sunder-compose:" + content, ImageDir: imageDir, Program: agentCommand()[0], Command: command,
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

// writeImage fills a build context, and returns a digest of it.
func writeImage(ctx context.Context, dir string, spec cluster.Spec) (content string, err error) {
	files := &bundle.Bundle{}
	if spec.Image == "" {
		files = baseImage()
	}
	if err := files.AddProgram(ctx, agentRoot, agentName, cmp.Or(spec.Agent, "/proc/self/exe")); err != nil {
		return "", fmt.Errorf("the agent: %w", err)
	}
	for _, p := range spec.Programs {
		if err := files.AddProgram(ctx, imagePrograms, p.Name, p.Path); err != nil {
			return "", fmt.Errorf("the program %s: %w", p.Name, err)
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	recipe := fmt.Appendf(nil, "FROM %s\nADD %s /\n", cmp.Or(spec.Image, "scratch"), filesName)
	if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), recipe, 0o644); err != nil {
		return "", err
	}
	archive, err := os.Create(filepath.Join(dir, filesName))
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	digest.Write(recipe)
	if err := errors.Join(files.WriteTar(io.MultiWriter(archive, digest), "/"), archive.Close()); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8]), nil
}
