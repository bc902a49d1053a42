package docker

import (
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/client"
)

// configure gives the test a configuration of the docker command of its own.
func configure(t *testing.T, config string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	must(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
}

// The contexts are written by the real docker command. The engines are stand-ins that only answer pings.
func TestTheEngineIsThatOfTheDockerCommand(t *testing.T) {
	if _, err := exec.LookPath("docker"); err != nil {
		t.Skip("needs the docker command")
	}
	configure(t, "{}")
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "")
	docker := func(args ...string) {
		t.Helper()
		if output, err := exec.Command("docker", args...).CombinedOutput(); err != nil {
			t.Fatalf("docker %v: %v\n%s", args, err, output)
		}
	}
	wantEngine := func(host string) {
		t.Helper()
		api, err := connect(t.Context())
		must(t, err)
		defer func() { _ = api.Close() }()
		if api.DaemonHost() != host {
			t.Errorf("reached %s, want %s", api.DaemonHost(), host)
		}
	}
	pong := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.44") })

	// A test's own folder may have a name too long for a socket.
	dir, err := os.MkdirTemp("", "")
	must(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	must(t, os.Mkdir(filepath.Join(dir, ".colima"), 0o700))
	socket := filepath.Join(dir, ".colima", "docker.sock")
	docker("context", "create", "colima", "--docker", "host=unix://"+socket)
	docker("context", "use", "colima")
	wantError(t, New().Available(t.Context()), "the context colima", "colima start")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	colima := &httptest.Server{Listener: listener, Config: &http.Server{Handler: pong}}
	colima.Start()
	defer colima.Close()
	wantEngine("unix://" + socket)

	secure := httptest.NewTLSServer(pong)
	defer secure.Close()
	host, authority := "tcp://"+secure.Listener.Addr().String(), filepath.Join(dir, "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	docker("context", "create", "secure", "--docker", "host="+host+",ca="+authority)
	t.Setenv("DOCKER_CONTEXT", "secure")
	wantEngine(host)

	t.Setenv("DOCKER_CONTEXT", "gone")
	wantError(t, New().Available(t.Context()), `context "gone"`, "docker context ls")
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	wantEngine("unix://" + socket)
}

func TestTheMendFitsThePlatform(t *testing.T) {
	api, err := client.NewClientWithOpts(client.WithHost("unix://" + filepath.Join(t.TempDir(), "s")))
	must(t, err)
	_, absent := api.Ping(t.Context())
	for _, c := range []struct {
		goos, socket string
		err          error
		want         string
	}{
		{"linux", "/var/run/docker.sock", absent, "sudo systemctl start docker"},
		{"linux", "/run/user/1000/docker.sock", absent, "systemctl --user start docker"},
		{"linux", "/home/ann/.docker/desktop/docker.sock", absent, "start Docker Desktop"},
		{"linux", "/var/run/docker.sock", os.ErrPermission, "usermod"},
		{"darwin", "/var/run/docker.sock", absent, "Docker Desktop or Colima"},
		{"darwin", "/Users/ann/.colima/default/docker.sock", absent, "colima start"},
		{"darwin", "/var/run/docker.sock", os.ErrPermission, "as this user"},
	} {
		got := endpoint{context: defaultContext, host: "unix://" + c.socket}.explain(c.err, c.goos).Error()
		linuxOnly := strings.Contains(got, "systemctl") || strings.Contains(got, "usermod") || strings.Contains(got, "--runtime local")
		if !strings.Contains(got, c.want) || linuxOnly && c.goos != "linux" {
			t.Errorf("%s on %s: %s", c.socket, c.goos, got)
		}
	}
}
