package servers

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

// stallLimit ends a download over a connection that has gone silent.
const stallLimit = time.Minute

// Download returns a program from the .tar.gz archive at url, and fetches the
// archive unless the program is cached. The program is the first regular file
// whose base name is member.
func (c Cache) Download(ctx context.Context, name, version, url, member string) (Binary, error) {
	e, err := c.entry(name, version)
	if err != nil {
		return Binary{}, err
	}
	return c.get(ctx, e, func(_, out string) error {
		c.say(fmt.Sprintf("downloading %s from %s: this is done once", e, url))
		err := c.fetch(ctx, e, url, member, out)
		if ctx.Err() != nil {
			return fmt.Errorf("downloading %s: %w", e, ctx.Err())
		}
		if err != nil {
			return fmt.Errorf("downloading %s from %s: %w\ncheck the version and the network, or pass --binary %s=PATH", e, url, err, name)
		}
		c.say(fmt.Sprintf("downloaded %s", e))
		return nil
	})
}

func (c Cache) fetch(ctx context.Context, e entry, url, member, out string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("nothing arrived for %s", stallLimit)) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Close = true
	// Otherwise the transport unpacks an archive that is served as gzip-encoded.
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusNotFound && strings.Contains(url, runtime.GOARCH) {
		return fmt.Errorf("the server answered %s: there is no such version, or it was not published for %s", resp.Status, runtime.GOARCH)
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", resp.Status)
	}

	body := &meter{from: resp.Body, stall: stall}
	defer c.report(func() string {
		line := fmt.Sprintf("downloading %s: %.1f", e, float64(body.bytes.Load())/1e6)
		if resp.ContentLength > 0 {
			line += fmt.Sprintf(" of %.1f", float64(resp.ContentLength)/1e6)
		}
		return line + " MB"
	})()
	if err := extract(body, member, out); err != nil {
		return err
	}
	return checkExecutable(out, "the archive's "+member)
}

// A meter counts what is read, and puts off the stall timer while bytes arrive.
type meter struct {
	from  io.Reader
	stall *time.Timer
	bytes atomic.Int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.bytes.Add(int64(n))
	m.stall.Reset(stallLimit)
	return n, err
}

func extract(archive io.Reader, member, out string) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return fmt.Errorf("not a .tar.gz archive: %w", err)
	}
	files := tar.NewReader(unzipped)
	for {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("the archive holds no file named %s", member)
		}
		if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeReg && path.Base(h.Name) == member {
			break
		}
	}
	f, err := os.OpenFile(out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, files)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	// The checksum is at the very end of the archive.
	_, err = io.Copy(io.Discard, unzipped)
	return err
}
