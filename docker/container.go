package docker

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/sunder-harness/sunder/cluster"
)

// stderrLimit holds the start of a Go panic, which names its cause.
const stderrLimit = 4 << 10

// startNode starts the slot's container and sets its Stream.
func (r *run) startNode(ctx context.Context, slot *cluster.Slot, image string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := unabandoned(ctx)
	defer cancel()
	config := &container.Config{
		Image:       image,
		Hostname:    slot.Name,
		User:        "0:0",
		Entrypoint:  agentCommand(),
		Env:         []string{"SUNDER_AGENT=stdio"},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      r.owner.labels,
		// With StdinOnce the agent's input ends when the controller dies.
		OpenStdin: true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode(r.name()),
		CapAdd:      []string{"NET_ADMIN"},
		// The agent must be PID 1 even where the engine adds an init by default.
		Init:   new(false),
		Mounts: r.volumeMount(true),
		Tmpfs:  map[string]string{nodeDir: "exec,mode=755", "/run": "exec,mode=755", "/tmp": "exec,mode=1777"},
		// Stdout is the agent's protocol, not a log.
		LogConfig: container.LogConfig{Type: "none"},
		// The engine's resolver forwards unknown names to the host's, even from an
		// internal network. This sends them to the node itself, which refuses.
		DNS:       []string{"127.0.0.1"},
		DNSSearch: []string{"."},
	}
	if r.spec.DataSize > 0 {
		host.Tmpfs[path.Join(nodeDir, cluster.DataDir)] = fmt.Sprintf("exec,mode=700,size=%d", r.spec.DataSize)
	}
	attachment := &network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{
		r.name(): {IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: slot.Addr.String()}},
	}}
	created, err := r.api.ContainerCreate(ctx, config, host, attachment, nil, r.name()+"-"+slot.Name)
	if err != nil {
		return err
	}
	// Attaching first loses none of what the agent says.
	attached, err := r.api.ContainerAttach(ctx, created.ID, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	slot.Stream = newStream(attached)
	return r.api.ContainerStart(ctx, created.ID, container.StartOptions{})
}

// A stream is a container's stdin and stdout. If the container wrote to stderr,
// reading ends with an error that quotes it.
type stream struct {
	attached types.HijackedResponse
	stdout   *io.PipeReader
}

func newStream(attached types.HijackedResponse) *stream {
	stdout, w := io.Pipe()
	go func() {
		var stderr firstBytes
		_, err := stdcopy.StdCopy(w, &stderr, attached.Reader)
		if said := strings.TrimSpace(string(stderr)); said != "" {
			err = fmt.Errorf("the container ended, saying: %s", said)
		}
		_ = w.CloseWithError(err)
	}()
	return &stream{attached: attached, stdout: stdout}
}

func (s *stream) Read(p []byte) (int, error)  { return s.stdout.Read(p) }
func (s *stream) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }

func (s *stream) Close() error {
	s.attached.Close()
	return s.stdout.Close()
}

// firstBytes keeps the first stderrLimit bytes that are written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), stderrLimit-len(*b))]...)
	return len(p), nil
}
