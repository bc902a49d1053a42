package servers

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const tinyModule = "example.test/tiny"

// standInProxy serves a module that builds at v1.0.0 and does not at v1.1.0.
func standInProxy(w http.ResponseWriter, r *http.Request) {
	sources := map[string]string{
		"v1.0.0": `package main; func main() { println("tiny") }`,
		"v1.1.0": `package main; func main() { misspelt() }`,
	}
	// The replace directive is what makes "go install" refuse real servers.
	goMod := "module " + tinyModule + "\n\ngo 1.21\n\nreplace example.test/other => ../other\n"
	file := strings.TrimPrefix(r.URL.Path, "/"+tinyModule+"/@v/")
	version := strings.TrimSuffix(file, path.Ext(file))
	switch {
	case sources[version] == "":
		http.NotFound(w, r)
	case path.Ext(file) == ".info":
		fmt.Fprintf(w, `{"Version":%q}`, version)
	case path.Ext(file) == ".mod":
		fmt.Fprint(w, goMod)
	default:
		z := zip.NewWriter(w)
		for name, content := range map[string]string{"go.mod": goMod, "main.go": sources[version]} {
			f, _ := z.Create(tinyModule + "@" + version + "/" + name)
			fmt.Fprint(f, content)
		}
		_ = z.Close()
	}
}

// useProxy makes handler the go command's only source of modules.
func useProxy(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("GOPROXY", server.URL)
	t.Setenv("GONOPROXY", "none")
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOTOOLCHAIN", "local")
	t.Setenv("GOMODCACHE", t.TempDir())
	// The module cache is read-only, which TempDir cannot remove.
	t.Cleanup(func() {
		clean := exec.Command("go", "clean", "-modcache")
		clean.Env = append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off")
		must(t, clean.Run())
	})
}

func wantNoScratch(t *testing.T, c Cache) {
	t.Helper()
	left, err := filepath.Glob(filepath.Join(c.Dir, "servers", "*", "*", ".work"))
	if err != nil || len(left) > 0 {
		t.Errorf("scratch left: %v, %v", left, err)
	}
}

func TestBuildOnceWhateverTheUsersSettings(t *testing.T) {
	useProxy(t, standInProxy)
	t.Setenv("GOFLAGS", "-mod=vendor")
	t.Setenv("GOWORK", filepath.Join(t.TempDir(), "go.work"))
	t.Setenv("GOOS", "windows")
	var lines []string
	c := Cache{Dir: filepath.Join(t.TempDir(), "my cache"), Progress: func(s string) { lines = append(lines, s) }}
	if _, ok := c.Cached("tiny", "1.0"); ok {
		t.Fatal("an empty cache holds the program")
	}
	built, err := c.Build(t.Context(), "tiny", tinyModule, "1.0")
	must(t, err)
	if len(lines) == 0 || !strings.Contains(lines[0], "done once") {
		t.Errorf("progress: %q", lines)
	}
	if runtime.GOOS == "linux" {
		if out, err := exec.Command(built.Path).CombinedOutput(); err != nil || string(out) != "tiny\n" {
			t.Errorf("the program said %q, %v", out, err)
		}
	}
	wantNoScratch(t, c)

	t.Run("again without Go", func(t *testing.T) {
		t.Setenv("PATH", "")
		again, err := c.Build(t.Context(), "tiny", tinyModule, "v1.0.0")
		if err != nil || again != built {
			t.Errorf("got %v, %v; want %v", again, err, built)
		}
	})
}

func TestBuildErrorsShowTheCauseAndTheMend(t *testing.T) {
	useProxy(t, standInProxy)
	c := Cache{Dir: t.TempDir()}
	_, err := c.Build(t.Context(), "tiny", tinyModule, "9.9")
	wantError(t, err, "tiny v9.9.0", "404", "--binary")
	_, err = c.Build(t.Context(), "tiny", tinyModule, "1.1")
	wantError(t, err, "undefined: misspelt", "--binary")
	_, err = c.Build(t.Context(), "../tiny", tinyModule, "1.0")
	wantError(t, err, "cannot be the name")
	t.Run("no Go", func(t *testing.T) {
		t.Setenv("PATH", "")
		_, err := c.Build(t.Context(), "tiny", tinyModule, "1.0")
		wantError(t, err, "needs Go", "--binary")
	})
	wantNoScratch(t, c)
}

func TestBuildCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	useProxy(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	c := Cache{Dir: t.TempDir()}
	if _, err := c.Build(ctx, "tiny", tinyModule, "1.0"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	wantNoScratch(t, c)
}
