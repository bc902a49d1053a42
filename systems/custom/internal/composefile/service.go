package composefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
)

// Service is one service, as far as a run follows it.
type Service struct {
	Name     string
	Line     int
	Replicas int
	Image    systems.RoleImage
	// Names are those by which the others reach it.
	Names []string
	// After names services, and not yet roles.
	After    []systems.Dependency
	Restarts bool
	Files    []NodeFile
	Env      []string
	// CheckTimeout bounds one health check. Startup is how long Compose would wait for a healthy one. Either may be 0.
	CheckTimeout, Startup time.Duration

	// entrypoint and command are nil where the image decides.
	entrypoint, command, health []string
	user, dir, project          string
}

// ContainerNames returns what Compose 2 and Compose 1 call a replica, counted from 1.
func (s *Service) ContainerNames(number int) []string {
	return []string{fmt.Sprintf("%s-%s-%d", s.project, s.Name, number), fmt.Sprintf("%s_%s_%d", s.project, s.Name, number)}
}

// Server returns what the service runs in its image.
func (s *Service) Server(image cluster.Image) (cluster.Process, error) {
	entrypoint, command := s.entrypoint, s.command
	// An entry point of the service's own does away with the image's command too.
	if entrypoint == nil && command == nil {
		command = image.Command
	}
	if entrypoint == nil {
		entrypoint = image.Entrypoint
	}
	argv := slices.Concat(entrypoint, command)
	if len(argv) == 0 {
		return cluster.Process{}, fmt.Errorf("neither %s nor its image has a command", s.Name)
	}
	return s.process(image, argv), nil
}

// Check returns the health check of the service or else of its image, if either has one.
func (s *Service) Check(image cluster.Image) (_ cluster.Process, ok bool) {
	test := s.health
	if len(test) == 0 {
		test = image.Health
	}
	switch {
	case len(test) < 2:
		return cluster.Process{}, false
	case test[0] == "CMD-SHELL":
		return s.process(image, []string{"/bin/sh", "-c", strings.Join(test[1:], " ")}), true
	}
	return s.process(image, test[1:]), true
}

// Written returns the words of the commands that the file gives.
func (s *Service) Written() []string { return slices.Concat(s.entrypoint, s.command, s.health) }

func (s *Service) process(image cluster.Image, argv []string) cluster.Process {
	return cluster.Process{Path: argv[0], Args: argv[1:], Env: s.Env, User: cmp.Or(s.user, image.User), Dir: cmp.Or(s.dir, image.Dir, "/")}
}

func (r *reader) add(c types.ServiceConfig, omit []string) error {
	at := r.Tree.Get("services", c.Name)
	s := Service{
		Name: c.Name, Line: at.Line, Replicas: c.GetScale(), Image: r.imageOf(c),
		entrypoint: c.Entrypoint, command: c.Command, user: c.User, dir: c.WorkingDir, project: r.projectName(),
		Restarts: c.Restart != "" && c.Restart != types.RestartPolicyNo ||
			c.Deploy != nil && c.Deploy.RestartPolicy != nil && c.Deploy.RestartPolicy.Condition != "none",
	}
	if s.Replicas == 0 {
		return nil
	}
	s.takeHealth(c.HealthCheck)
	if err := cmp.Or(r.checkKeys(c.Name, at), r.checkConfined(c, at)); err != nil {
		return err
	}
	for _, take := range []func(*Service, types.ServiceConfig, *Tree) error{r.takeEnvironment, r.takeVolumes, r.takeFiles, r.takeNames} {
		if err := take(&s, c, at); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.DependsOn)) {
		switch condition := c.DependsOn[name].Condition; {
		case slices.Contains(omit, normal(name)):
		case condition == types.ServiceConditionCompletedSuccessfully:
			return r.errorAt(at.Get("depends_on", name), `%s is a job that ends, and a node is a server that stays: `+
				`list it under "x-sunder: {omit: [...]}", and do its work in "setup" there`, name)
		default:
			s.After = append(s.After, systems.Dependency{Kind: name, Serving: condition == types.ServiceConditionHealthy})
		}
	}
	r.Services = append(r.Services, s)
	return nil
}

// projectName is the one from which Compose makes the names of images and containers.
func (r *reader) projectName() string {
	if name, _ := r.lookUp("COMPOSE_PROJECT_NAME"); name != "" {
		return loader.NormalizeProjectName(name)
	}
	if r.Tree.Has("name") {
		return r.project.Name
	}
	return loader.NormalizeProjectName(r.File.Project)
}

func (r *reader) imageOf(c types.ServiceConfig) systems.RoleImage {
	image := systems.RoleImage{Hostname: c.Hostname}
	switch {
	case c.Build == nil:
		image.Name = c.Image
	case c.Image != "":
		image.Built = []string{c.Image}
	default:
		// The first is how Compose 2 names it, and the second how Compose 1 does.
		name := strings.ToLower(c.Name)
		image.Built = []string{r.projectName() + "-" + name, r.projectName() + "_" + name}
	}
	return image
}

// Docker's defaults for a health check.
const (
	usualInterval = types.Duration(30 * time.Second)
	usualRetries  = 3
)

func (s *Service) takeHealth(h *types.HealthCheckConfig) {
	if h == nil {
		return
	}
	s.health = h.Test
	if h.Disable {
		s.health = []string{"NONE"}
	}
	s.CheckTimeout = time.Duration(*cmp.Or(h.Timeout, new(types.Duration)))
	// Both factors are bounded, so that their product cannot overflow.
	interval, retries := min(time.Duration(*cmp.Or(h.Interval, new(usualInterval))), time.Hour), min(*cmp.Or(h.Retries, new(uint64(usualRetries))), 1000)
	s.Startup = time.Duration(*cmp.Or(h.StartPeriod, new(types.Duration))) + interval*time.Duration(retries)
}

func (r *reader) takeEnvironment(s *Service, c types.ServiceConfig, at *Tree) error {
	env := map[string]string{}
	for _, file := range c.EnvFiles {
		content, _, err := r.Folder.Read(file.Path)
		if errors.Is(err, fs.ErrNotExist) && !bool(file.Required) {
			continue
		}
		if err == nil {
			err = dotenv.ParseWithFormat(strings.NewReader(string(content)), file.Path, env, r.lookUp, file.Format)
		}
		if err != nil {
			return r.errorAt(at.Get("env_file"), "%w", err)
		}
	}
	for name, value := range c.Environment {
		if value != nil {
			env[name] = *value
		} else if inherited, set := r.lookUp(name); set {
			env[name] = inherited
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		s.Env = append(s.Env, name+"="+env[name])
	}
	return nil
}

func (r *reader) takeNames(s *Service, c types.ServiceConfig, at *Tree) error {
	names := []string{c.Hostname, c.Name, c.ContainerName}
	if c.Hostname != "" && c.DomainName != "" {
		names = append(names, c.Hostname+"."+c.DomainName)
	}
	for _, network := range slices.Sorted(maps.Keys(c.Networks)) {
		names = append(names, c.Name+"."+cmp.Or(r.externalName(network), r.projectName()+"_"+network))
		if settings := c.Networks[network]; settings != nil {
			names = append(names, settings.Aliases...)
			if address := cmp.Or(settings.Ipv4Address, settings.Ipv6Address); address != "" {
				r.fixed = append(r.fixed, fixedAddress{address, c.Name, at.Get("networks", network)})
			}
		}
	}
	for _, other := range r.project.ServiceNames() {
		for _, link := range r.project.Services[other].Links {
			if service, alias, _ := strings.Cut(link, ":"); service == c.Name {
				names = append(names, alias)
			}
		}
	}
	s.Names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return nil
}

// externalName is that of a network which the file names itself, or "".
func (r *reader) externalName(network string) string {
	if r.Tree.Get("networks", network).Has("name") {
		return r.project.Networks[network].Name
	}
	return ""
}
