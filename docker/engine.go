package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	dockercontext "github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/docker/docker/client"
)

// defaultContext is not stored. It stands for DOCKER_HOST, or else this machine's socket.
const defaultContext = "default"

// clientConfig reads the docker command's configuration. Like that command, it
// goes on with an empty one if the file cannot be read.
func clientConfig() *configfile.ConfigFile {
	file, _ := config.Load(os.Getenv(config.EnvOverrideConfigDir))
	return file
}

// endpoint is the engine that the docker command would use.
type endpoint struct {
	context, host string
	options       []client.Opt
}

func currentEndpoint() (endpoint, error) {
	file, host := clientConfig(), os.Getenv(client.EnvOverrideHost)
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), file.CurrentContext, defaultContext)
	if host != "" || name == defaultContext {
		return endpoint{defaultContext, cmp.Or(host, client.DefaultDockerHost), []client.Opt{client.FromEnv, client.WithAPIVersionNegotiation()}}, nil
	}
	e, err := storedEndpoint(filepath.Join(filepath.Dir(file.Filename), "contexts"), name)
	if err != nil {
		return e, fmt.Errorf("the Docker context %q cannot be used: choose another from docker context ls, or set DOCKER_HOST: %w", name, err)
	}
	return e, nil
}

func storedEndpoint(dir, name string) (endpoint, error) {
	contexts := store.New(dir, store.NewConfig(nil,
		store.EndpointTypeGetter(dockercontext.DockerEndpoint, func() any { return &dockercontext.EndpointMeta{} })))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return endpoint{}, err
	}
	address, err := dockercontext.EndpointFromContext(metadata)
	if err != nil {
		return endpoint{}, err
	}
	secured, err := dockercontext.WithTLSData(contexts, name, address)
	if err != nil {
		return endpoint{}, err
	}
	options, err := secured.ClientOpts()
	return endpoint{name, address.Host, options}, err
}

func (e endpoint) String() string {
	if e.context == defaultContext {
		return e.host
	}
	return fmt.Sprintf("%s (the context %s)", e.host, e.context)
}

// connect returns a client of an engine that has answered.
func connect(ctx context.Context) (*client.Client, error) {
	e, err := currentEndpoint()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(e.host, "ssh:") {
		return nil, fmt.Errorf("sunder cannot reach a Docker engine at %s: forward its socket (ssh -N -L $HOME/engine.sock:/var/run/docker.sock HOST) and set DOCKER_HOST=unix://$HOME/engine.sock, or use --runtime ssh", e)
	}
	api, err := client.NewClientWithOpts(e.options...)
	if err != nil {
		return nil, fmt.Errorf("check DOCKER_HOST and the other DOCKER_ variables: %w", err)
	}
	ping, err := api.Ping(ctx)
	if err != nil {
		_ = api.Close()
		return nil, e.explain(err, runtime.GOOS)
	}
	api.NegotiateAPIVersionPing(ping)
	return api, nil
}

// explain says why the engine did not answer, and what mends that on an operating system.
func (e endpoint) explain(err error, goos string) error {
	otherwise := "or use --runtime local"
	if goos != "linux" {
		otherwise = "or run on Linux hosts with --host"
	}
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the Docker engine at %s does not answer: restart it, %s", e, otherwise)
	case errors.Is(err, fs.ErrPermission) && goos == "linux":
		return fmt.Errorf("no permission to use the Docker engine at %s: join the docker group (sudo usermod -aG docker $USER) and log in again, %s", e, otherwise)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to use the Docker engine at %s: start one as this user, %s", e, otherwise)
	case client.IsErrConnectionFailed(err) && strings.HasPrefix(e.host, "unix:"):
		return fmt.Errorf("no Docker engine is running at %s: %s, choose another with docker context use or DOCKER_HOST, %s", e, e.howToStart(goos), otherwise)
	}
	// Over TCP the cause may as well be a name, a route or a certificate.
	return fmt.Errorf("the Docker engine at %s: %w", e, err)
}

// howToStart knows an engine by where it keeps its socket.
func (e endpoint) howToStart(goos string) string {
	switch {
	case strings.Contains(e.host, "colima/"):
		return "start it (colima start)"
	case strings.Contains(e.host, "/.docker/run/"), strings.Contains(e.host, "/.docker/desktop/"):
		return "start Docker Desktop"
	case goos != "linux":
		return "start the application that provides it, such as Docker Desktop or Colima"
	case strings.Contains(e.host, "/run/user/"):
		return "start it (systemctl --user start docker)"
	}
	return "install Docker or start it (sudo systemctl start docker)"
}
