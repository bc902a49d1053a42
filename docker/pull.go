package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config/credentials"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
)

// pullReportEvery keeps a long pull visibly alive without flooding a CI log.
const pullReportEvery = 5 * time.Second

// pullIfAbsent returns the ID of the image that ref names.
func (r *run) pullIfAbsent(ctx context.Context, ref string) (string, error) {
	found, err := r.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) {
		if err := r.pull(ctx, ref); err != nil {
			return "", fmt.Errorf("pulling %s: %w; check the name, use docker login if the image is private, get it with docker load, or pass --binary", ref, err)
		}
		found, err = r.api.ImageInspect(ctx, ref)
	}
	if err != nil {
		return "", fmt.Errorf("the image %s: %w", ref, err)
	}
	engine, err := r.api.ServerVersion(ctx)
	if err != nil {
		return "", err
	}
	// It is no error, since some engines emulate other processors.
	if found.Architecture != engine.Arch {
		r.spec.Progress(fmt.Sprintf("warning: the image %s is for %s, and the engine is %s: its programs run only if the engine emulates %[2]s. If they do not, use an image or a --binary for %[3]s",
			ref, found.Architecture, engine.Arch))
	}
	return found.ID, nil
}

// hubLogin is the name under which docker login keeps the credentials for Docker Hub.
const hubLogin = "https://index.docker.io/v1/"

// loginFor returns what docker pull would tell the engine about the user, from
// the configuration or from the credential helper that it names.
func loginFor(ref string) (string, error) {
	name, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return "", err
	}
	server := reference.Domain(name)
	if server == "docker.io" {
		server = hubLogin
	}
	file := clientConfig()
	if !file.ContainsAuth() {
		file.CredentialsStore = credentials.DetectDefaultStore(file.CredentialsStore)
	}
	login, err := file.GetAuthConfig(server)
	if err != nil {
		return "", err
	}
	return registry.EncodeAuthConfig(registry.AuthConfig(login))
}

func (r *run) pull(ctx context.Context, ref string) error {
	r.spec.Progress("pulling " + ref)
	login, err := loginFor(ref)
	if err != nil {
		// A public image needs none, so a locked keychain must not stop the run.
		r.spec.Progress(fmt.Sprintf("warning: pulling %s without a login: %v", ref, err))
	}
	reply, err := r.api.ImagePull(ctx, ref, image.PullOptions{RegistryAuth: login})
	if err != nil {
		return err
	}
	downloaded := map[string]int64{}
	reported := time.Now()
	err = follow(reply, func(m message) {
		if m.Status == "Downloading" {
			downloaded[m.Layer] = m.Progress.Current
		}
		if time.Since(reported) < pullReportEvery {
			return
		}
		reported = time.Now()
		var total int64
		for _, n := range downloaded {
			total += n
		}
		r.spec.Progress(fmt.Sprintf("pulling %s: %.1f MB so far", ref, float64(total)/1e6))
	})
	if err == nil {
		r.spec.Progress("pulled " + ref)
	}
	return err
}

// A message is one line of the engine's account of a pull or an import.
type message struct {
	Layer    string `json:"id"`
	Status   string `json:"status"`
	Progress struct {
		Current int64 `json:"current"`
	} `json:"progressDetail"`
	Error struct {
		Message string `json:"message"`
	} `json:"errorDetail"`
}

// follow reads such an account to its end, and closes it. A failure arrives as a
// message, long after the HTTP status said that all was well.
func follow(reply io.ReadCloser, each func(message)) error {
	defer func() { _ = reply.Close() }()
	for lines := json.NewDecoder(reply); ; {
		var m message
		switch err := lines.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.Error.Message != "":
			return errors.New(m.Error.Message)
		}
		each(m)
	}
}
