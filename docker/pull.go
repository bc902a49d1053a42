package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
)

// pullReportEvery keeps a long pull visibly alive without flooding a CI log.
const pullReportEvery = 5 * time.Second

// pullIfAbsent returns the ID of the image that ref names.
func (r *run) pullIfAbsent(ctx context.Context, ref string) (string, error) {
	found, err := r.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) {
		if err := r.pull(ctx, ref); err != nil {
			return "", fmt.Errorf("pulling %s: %w; check the name, get it with docker pull (which can log in) or docker load, or pass --binary", ref, err)
		}
		found, err = r.api.ImageInspect(ctx, ref)
	}
	if err != nil {
		return "", fmt.Errorf("the image %s: %w", ref, err)
	}
	return found.ID, nil
}

func (r *run) pull(ctx context.Context, ref string) error {
	r.spec.Progress("pulling " + ref)
	reply, err := r.api.ImagePull(ctx, ref, image.PullOptions{})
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
