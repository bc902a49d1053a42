package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// standInRuntime is a runtime in name only.
type standInRuntime struct {
	cluster.Runtime
	name string
}

func (r standInRuntime) Name() string { return r.name }

// obtainAll settles and gets the programs of a system at v1.0.0, as a run would.
func obtainAll(t *testing.T, runtime string, o Options, later []string, all ...systems.Program) (*Job, *programs, error) {
	o.Runtime = standInRuntime{name: runtime}
	j := &Job{
		Scenario: &plan.Scenario{}, options: o, layout: &plan.Layout{Versions: later},
		system:     systems.System{Name: "tiny", Version: "v1.0.0", Programs: all},
		askVersion: func(p systems.Program, b servers.Binary) ([]byte, error) { return askHere(t.Context(), p, b) },
	}
	if err := j.findVersion(); err != nil {
		return j, nil, err
	}
	p, err := j.fetch(t.Context())
	return j, p, err
}

func anyProgram(t *testing.T) (path string, content []byte) {
	path, err := exec.LookPath("true")
	if err == nil {
		content, err = os.ReadFile(path)
	}
	if err != nil || !bytes.HasPrefix(content, []byte("\x7fELF")) {
		t.Skipf("needs a Linux build of true: %v", err)
	}
	return path, content
}

// standInReleases serves one archive, whatever is asked for.
func standInReleases(t *testing.T, program []byte, requests *atomic.Int32) *httptest.Server {
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	err := w.WriteHeader(&tar.Header{Name: "release/tinyd", Size: int64(len(program))})
	_, written := w.Write(program)
	if err := errors.Join(err, written, w.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write(b.Bytes())
	}))
	t.Cleanup(s.Close)
	return s
}

func tinyImage(version string) string { return "tiny:" + version }

func TestAnArchiveIsDownloadedOnceAndRecorded(t *testing.T) {
	t.Setenv("SUNDER_CACHE", t.TempDir())
	_, content := anyProgram(t)
	var requests atomic.Int32
	releases := standInReleases(t, content, &requests)
	tinyd := systems.Program{Name: "tinyd", Image: tinyImage, Archive: func(v string) string { return releases.URL + "/" + v }}
	for range 2 {
		_, p, err := obtainAll(t, "local", Options{}, nil, tinyd)
		if err != nil {
			t.Fatal(err)
		}
		s := p.servers[0]
		if s.Source != "archive" || s.Origin != releases.URL+"/v1.0.0" || s.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256(content)) || requests.Load() != 1 {
			t.Errorf("got %+v after %d requests", s, requests.Load())
		}
	}
	releases.Close()
	if _, _, err := obtainAll(t, "local", Options{}, []string{"v2.0.0"}, tinyd); err == nil || !strings.Contains(err.Error(), "--binary tinyd=PATH") {
		t.Errorf("offline, the error is %v", err)
	}
}

func TestDockerRunsThePublishedImageUnlessToldOtherwise(t *testing.T) {
	path, _ := anyProgram(t)
	tinyd := systems.Program{Name: "tinyd", Image: tinyImage, Path: "/opt/tinyd"}
	node := &cluster.Node{}
	node.ProgramDir = "/bin"
	for _, c := range []struct {
		options     Options
		image, path string
	}{
		{Options{}, "tiny:v1.0.0", "/opt/tinyd"},
		{Options{Image: "mine"}, "mine", "/opt/tinyd"},
		{Options{Binaries: []Binary{{Path: path}}}, "", "/bin/tinyd-v1.0.0"},
	} {
		j, p, err := obtainAll(t, "docker", c.options, nil, tinyd)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.path(node, "tinyd", "v1.0.0"); j.options.Image != c.image || got != c.path {
			t.Errorf("%+v runs %s in %q, want %s in %q", c.options, got, j.options.Image, c.path, c.image)
		}
	}
	if _, _, err := obtainAll(t, "local", Options{}, nil, tinyd); err == nil || !strings.Contains(err.Error(), "--runtime docker, or pass --binary tinyd=PATH") {
		t.Errorf("on local, the error is %v", err)
	}
}

func TestAnUpgradeToTheSameArchiveIsRefused(t *testing.T) {
	t.Setenv("SUNDER_CACHE", t.TempDir())
	_, content := anyProgram(t)
	releases := standInReleases(t, content, new(atomic.Int32))
	tinyd := systems.Program{Name: "tinyd", Archive: func(string) string { return releases.URL }}
	if _, _, err := obtainAll(t, "local", Options{}, []string{"v2.0.0"}, tinyd); err == nil || !strings.Contains(err.Error(), "the same program") {
		t.Errorf("got %v", err)
	}
}

func TestCompanionsDoNotFollowTheVersion(t *testing.T) {
	t.Setenv("SUNDER_CACHE", t.TempDir())
	_, content := anyProgram(t)
	tinyd := systems.Program{Name: "tinyd", Archive: func(version string) string {
		return standInReleases(t, slices.Concat(content, []byte(version)), new(atomic.Int32)).URL
	}}
	_, p, err := obtainAll(t, "local", Options{}, []string{"v2.0.0", "v1.0.0"}, tinyd, systems.Program{Name: "bus", Command: "true"})
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, f := range p.files {
		files = append(files, f.Name)
	}
	if want := []string{"tinyd-v1.0.0", "bus-unknown", "tinyd-v2.0.0"}; !slices.Equal(files, want) || p.path(&cluster.Node{}, "bus", "v2.0.0") != want[1] {
		t.Errorf("the nodes get %v at %v, want %v", files, p.places, want)
	}
	_, _, err = obtainAll(t, "local", Options{}, nil, tinyd, systems.Program{Name: "bus", Command: "no-such-bus"})
	if err == nil || !strings.Contains(err.Error(), "install it, or pass --binary bus=PATH") {
		t.Errorf("without the command, the error is %v", err)
	}
}
