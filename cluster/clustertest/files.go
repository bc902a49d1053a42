//go:build linux

package clustertest

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sunder-harness/sunder/cluster"
)

func testFiles(t *testing.T, runtime cluster.Runtime) {
	_, nodes := rig(t, runtime, 2)
	a, b, ctx := nodes[0], nodes[1], t.Context()
	missing := func(t *testing.T, n *node, name string) {
		t.Helper()
		_, err := n.ReadFile(ctx, name)
		wantCause(t, err, fs.ErrNotExist)
	}

	t.Run("a node's directory and /run are its own", func(t *testing.T) {
		for _, name := range []string{path.Join(a.Dir, "deep/file"), "/run/sunder-test"} {
			must(t, a.WriteFile(ctx, name, []byte("a longer text"), 0o600))
			must(t, a.WriteFile(ctx, name, []byte("mine"), 0o600))
			equal(t, name, a.read(t, name), "mine")
			missing(t, b, name)
		}
	})

	t.Run("removing", func(t *testing.T) {
		must(t, a.WriteFile(ctx, "tree/branch/leaf", nil, 0o600))
		must(t, a.RemoveAll(ctx, "tree"))
		missing(t, a, "tree")
		must(t, a.RemoveAll(ctx, "tree"))
		wantError(t, a.RemoveAll(ctx, ""), "empty")

		must(t, a.WriteFile(ctx, "tree/branch/leaf", nil, 0o600))
		must(t, a.RemoveAll(ctx, a.Dir))
		missing(t, a, "tree")
		must(t, a.MkdirAll(ctx, path.Join(a.Dir, "new/dir")))
		equal(t, "what is left", listing(t, a, a.Dir), "./ 755, new/ 755, new/dir/ 755")
	})

	t.Run("a directory is cloned", func(t *testing.T) {
		wal := make([]byte, 8<<20+1)
		copy(wal, "head")
		copy(wal[3<<20-2:], "middle")
		must(t, a.WriteFile(ctx, "data/wal/0.wal", wal, 0o600))
		must(t, a.WriteFile(ctx, "data/empty", nil, 0o666))
		must(t, a.MkdirAll(ctx, "data/snap"))
		must(t, a.Extract(ctx, "data", archiveOf(t, tar.Header{Name: "latest", Typeflag: tar.TypeSymlink, Linkname: "wal/0.wal"})))
		must(t, b.WriteFile(ctx, "copy/empty", []byte("stale"), 0o600))

		r, w := io.Pipe()
		go func() { w.CloseWithError(a.Archive(ctx, "data", w)) }()
		must(t, b.Extract(ctx, "copy", r))
		equal(t, "the copy", listing(t, b, "copy"), "./ 755, empty 666, latest 777, snap/ 755, wal/ 755, wal/0.wal 600")
		equal(t, "the log is intact", b.read(t, "copy/latest") == string(wal), true)
		equal(t, "the replaced file", b.read(t, "copy/empty"), "")
	})

	t.Run("bad archives", func(t *testing.T) {
		wantCause(t, a.Archive(ctx, "nowhere", io.Discard), fs.ErrNotExist)
		wantError(t, a.Extract(ctx, "in", archiveOf(t, tar.Header{Name: "../out", Mode: 0o600})), "escapes")
		missing(t, a, "out")
		wantError(t, a.Extract(ctx, "in", strings.NewReader(strings.Repeat("junk", 1<<20))), "invalid tar header")
		failure := errors.New("the source failed")
		wantCause(t, a.Extract(ctx, "in", iotest.ErrReader(failure)), failure)
	})
}

func archiveOf(t *testing.T, header tar.Header) io.Reader {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	must(t, errors.Join(w.WriteHeader(&header), w.Close()))
	return &archive
}

// listing names all that is in a directory, with its mode.
func listing(t *testing.T, n *node, dir string) string {
	t.Helper()
	var archive bytes.Buffer
	must(t, n.Archive(t.Context(), dir, &archive))
	var entries []string
	for r := tar.NewReader(&archive); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(entries, ", ")
		}
		must(t, err)
		entries = append(entries, fmt.Sprintf("%s %o", header.Name, header.Mode))
	}
}
