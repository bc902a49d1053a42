package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/sunder-harness/sunder/internal/pause"
)

const (
	// stderrLimit holds the start of a Go panic, which names its cause.
	stderrLimit = 4 << 10
	// fateWithin is how long the engine may take to notice that a container has ended.
	fateWithin = 10 * time.Second
	// killedCode is the exit code of a container that got SIGKILL.
	killedCode = 128 + 9
)

var errDropped = errors.New("the connection to the Docker engine dropped")

// A stream is a container's stdin and stdout. Unless it is closed first, it ends
// with an error that says why: what the container wrote to stderr, or its fate.
type stream struct {
	attached types.HijackedResponse
	stdout   *io.PipeReader
	// ended has that error as its cause.
	ended context.Context
	end   context.CancelCauseFunc
}

func newStream(attached types.HijackedResponse, fate func(context.Context) error) *stream {
	stdout, w := io.Pipe()
	s := &stream{attached: attached, stdout: stdout}
	s.ended, s.end = context.WithCancelCause(context.Background())
	go func() {
		var stderr firstBytes
		_, _ = stdcopy.StdCopy(w, &stderr, attached.Reader)
		if said := strings.TrimSpace(string(stderr)); said != "" {
			s.end(fmt.Errorf("the container ended, saying: %s", said))
		} else {
			s.end(fate(s.ended))
		}
		_ = w.CloseWithError(context.Cause(s.ended))
	}()
	return s
}

func (s *stream) Read(p []byte) (int, error) { return s.stdout.Read(p) }

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.attached.Conn.Write(p)
	if err != nil {
		// The reader is finding out why.
		if cause := pause.For(s.ended, fateWithin); cause != nil {
			err = cause
		}
	}
	return n, err
}

func (s *stream) Close() error {
	s.end(io.ErrClosedPipe)
	s.attached.Close()
	return s.stdout.Close()
}

// fate asks the engine why a container's stream has ended.
func fate(ctx context.Context, api *client.Client, id string) error {
	ctx, cancel := context.WithTimeout(ctx, fateWithin)
	defer cancel()
	for {
		found, err := api.ContainerInspect(ctx, id)
		switch {
		case cerrdefs.IsNotFound(err), err == nil && (found.State.Dead || found.State.Status == container.StateRemoving):
			return errors.New("its container was removed from outside")
		case err != nil:
			return fmt.Errorf("%w, and the engine at %s does not answer", errDropped, api.DaemonHost())
		case found.State.Running:
			if pause.For(ctx, 100*time.Millisecond) != nil {
				return errDropped
			}
		case found.State.ExitCode == killedCode && found.State.OOMKilled:
			return errors.New("its container ran out of memory")
		case found.State.ExitCode == killedCode:
			return errors.New("the agent's container was killed from outside")
		case found.State.ExitCode != 0:
			return fmt.Errorf("its container exited with code %d", found.State.ExitCode)
		default:
			// An agent leaves quietly when its input ends.
			return errDropped
		}
	}
}

// firstBytes keeps the first stderrLimit bytes that are written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), stderrLimit-len(*b))]...)
	return len(p), nil
}
