package servers

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// standInRelease is an archive whose directory has the program's name too.
func standInRelease(t *testing.T, program []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	must(t, w.WriteHeader(&tar.Header{Name: "tinyd/", Typeflag: tar.TypeDir}))
	must(t, w.WriteHeader(&tar.Header{Name: "tinyd/README"}))
	must(t, w.WriteHeader(&tar.Header{Name: "tinyd/tinyd", Size: int64(len(program))}))
	_, err := w.Write(program)
	must(t, errors.Join(err, w.Close(), zipped.Close()))
	return b.Bytes()
}

// serve answers with body, once before has returned.
func serve(t *testing.T, body []byte, before func()) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		before()
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestDownloadIsCachedAndDamageIsMended(t *testing.T) {
	program := append(standInProgram(t, nil), "payload"...)
	var requests atomic.Int32
	url := serve(t, standInRelease(t, program), func() { requests.Add(1) })
	dir := t.TempDir()
	t.Setenv("SUNDER_CACHE", dir)
	download := func(wantRequests int32) Binary {
		t.Helper()
		b, err := Cache{}.Download(t.Context(), "tinyd", "1.0", url, "tinyd")
		must(t, err)
		got, err := os.ReadFile(b.Path)
		must(t, err)
		if !bytes.Equal(got, program) || requests.Load() != wantRequests || !strings.HasPrefix(b.Path, dir) {
			t.Fatalf("%s holds %q after %d requests, want %d", b.Path, got, requests.Load(), wantRequests)
		}
		return b
	}
	download(1)
	b := download(1)
	for i, damaged := range [][]byte{program[:len(program)-1], bytes.Replace(program, []byte("pay"), []byte("PAY"), 1)} {
		must(t, os.WriteFile(b.Path, damaged, 0o755))
		if _, ok := (Cache{}).Cached("tinyd", "1.0"); ok {
			t.Error("a damaged program counts as cached")
		}
		download(int32(2 + i))
	}
}

func TestASecondRunWaitsForTheFirst(t *testing.T) {
	var requests atomic.Int32
	asked, answer := make(chan struct{}, 2), make(chan struct{})
	release := sync.OnceFunc(func() { close(answer) })
	defer release()
	url := serve(t, standInRelease(t, standInProgram(t, nil)), func() {
		requests.Add(1)
		asked <- struct{}{}
		<-answer
	})
	dir := t.TempDir()
	download := func(ctx context.Context, onWait func()) error {
		c := Cache{Dir: dir, Progress: func(line string) {
			if strings.Contains(line, "waiting for another run") {
				onWait()
			}
		}}
		_, err := c.Download(ctx, "tinyd", "1.0", url, "tinyd")
		return err
	}
	var first errgroup.Group
	first.Go(func() error { return download(t.Context(), func() {}) })
	<-asked

	impatient, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := download(impatient, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	must(t, download(t.Context(), release))
	must(t, first.Wait())
	if n := requests.Load(); n != 1 {
		t.Errorf("downloaded %d times", n)
	}
}

func TestDownloadErrorsSayWhichBinaryToPass(t *testing.T) {
	release := standInRelease(t, standInProgram(t, nil))
	badSum := bytes.Clone(release)
	badSum[len(badSum)-8] ^= 1
	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	offline := httptest.NewUnstartedServer(nil)
	defer offline.Close()
	offline.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	offline.Start()

	c := Cache{Dir: t.TempDir()}
	for _, bad := range []struct{ url, member, want string }{
		{offline.URL, "tinyd", "network"},
		{missing.URL, "tinyd", "404"},
		{missing.URL + "/tinyd-linux-" + runtime.GOARCH + ".tar.gz", "tinyd", "not published for " + runtime.GOARCH},
		{serve(t, []byte("<html>Please log in</html>"), func() {}), "tinyd", "not a .tar.gz"},
		{serve(t, release[:len(release)/2], func() {}), "tinyd", "unexpected EOF"},
		{serve(t, badSum, func() {}), "tinyd", "checksum"},
		{serve(t, release, func() {}), "other", "no file named other"},
		{serve(t, release, func() {}), "README", "not a Linux executable"},
	} {
		_, err := c.Download(t.Context(), "tinyd", "1.0", bad.url, bad.member)
		wantError(t, err, bad.want, "--binary tinyd=PATH")
	}
	if _, ok := c.Cached("tinyd", "1.0"); ok {
		t.Error("a failed download was cached")
	}
	wantNoScratch(t, c)
}
