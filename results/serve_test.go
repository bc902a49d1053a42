package results

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/expect"
)

func TestHandler(t *testing.T) {
	outside := t.TempDir()
	out := filepath.Join(outside, "runs")
	f, _ := crashed().save(t, filepath.Join(out, "night #1"))
	secret, _ := neverStarted().save(t, outside)
	run := "/night%20%231/" + f.Run()
	expect.NoError(t, errors.Join(
		os.WriteFile(filepath.Join(outside, "secret.txt"), []byte("secret"), 0o644),
		os.WriteFile(f.path("sunder.log"), []byte("<html><script>"), 0o644),
		os.Symlink("../secret.txt", filepath.Join(out, "relative")),
		os.Symlink(filepath.Join(outside, "secret.txt"), filepath.Join(out, "absolute")),
		os.Symlink(secret.Dir, filepath.Join(out, "linked-run")),
		os.Mkdir(filepath.Join(out, "running"), 0o755),
		os.WriteFile(filepath.Join(out, "running", historyFile), nil, 0o644),
		os.Symlink(secret.path(resultFile), filepath.Join(out, "running", resultFile)),
	))
	root, err := os.OpenRoot(out)
	expect.NoError(t, err)
	defer func() { _ = root.Close() }()
	server := httptest.NewServer(Handler(root))
	defer server.Close()

	for _, c := range []struct {
		method, host, path string
		status             int
		kind, body         string
	}{
		{path: "/", status: 200, kind: "text/html", body: `href="` + run[1:] + `/report.html"`},
		{path: "/night%20%231", status: 200, kind: "text/html", body: "1 run: 1 with a violation"},
		{path: run + "/report.html", status: 200, kind: "text/html", body: "panic: tocommit"},
		{path: run + "/nodes/n1/", status: 200, kind: "text/html", body: "etcd.log"},
		{path: run + "/sunder.log", status: 200, kind: "text/plain", body: "<html>"},
		{path: "/", host: "localhost:1", status: 200},
		{path: "/../secret.txt", status: 404},
		{path: "/%2e%2e%2fsecret.txt", status: 404},
		{path: "/relative", status: 404},
		{path: "/absolute", status: 404},
		{path: "/linked-run/report.html", status: 404},
		{path: "/running/result.json", status: 404},
		{path: "/", method: http.MethodPut, status: 405},
		{path: "/", host: "rebound.example", status: 421},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, server.URL+c.path, nil)
		expect.NoError(t, err)
		request.Host = c.host
		response, err := server.Client().Do(request)
		expect.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		expect.NoError(t, errors.Join(err, response.Body.Close()))
		if kind := response.Header.Get("Content-Type"); response.StatusCode != c.status || !strings.HasPrefix(kind, c.kind) {
			t.Errorf("%+v: got %s, %s", c, response.Status, kind)
		}
		wantAll(t, string(body), c.body)
		if strings.Contains(string(body), "would not start") {
			t.Errorf("%s shows the run outside the folder", c.path)
		}
	}
}

func TestAPageTakesNoFileFromOutsideItsFolder(t *testing.T) {
	out := t.TempDir()
	s := crashed()
	f, r := s.save(t, out)
	secret := filepath.Join(out, "secret.txt")
	expect.NoError(t, errors.Join(
		os.WriteFile(secret, []byte("top secret"), 0o644),
		os.Remove(f.path(scenarioFile)),
		os.Symlink(secret, f.path(scenarioFile)),
		os.Symlink(secret, f.path("nodes/n1/link.log")),
		f.Save(s.history(), r),
	))
	page, err := os.ReadFile(f.ReportPath())
	expect.NoError(t, err)
	if strings.Contains(string(page), "top secret") {
		t.Error("the page followed a link out of the run folder")
	}
	wantAll(t, pageText(t, f.ReportPath()), "nodes/n1/link.log is not a file in the run folder")
}
