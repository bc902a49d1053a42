package docker

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestAvailableSaysHowToMend(t *testing.T) {
	t.Setenv("DOCKER_HOST", "ssh://me@localhost")
	wantError(t, New().Available(t.Context()), "forward its socket")

	socket := filepath.Join(t.TempDir(), "s")
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	wantError(t, New().Available(t.Context()), "start it")

	standInHungEngine, err := net.Listen("unix", socket)
	must(t, err)
	defer func() { _ = standInHungEngine.Close() }()
	wantError(t, New().Available(t.Context()), "does not answer")

	if os.Geteuid() != 0 {
		must(t, os.Chmod(socket, 0))
		wantError(t, New().Available(t.Context()), "docker group")
	}
}

func TestIsRemote(t *testing.T) {
	for host, want := range map[string]bool{
		"unix:///run/docker.sock": false, "tcp://127.0.0.1:2375": false, "tcp://[::1]:2375": false,
		"tcp://localhost:2375": false, "tcp://engine.invalid:2376": true, "ssh://me@localhost": true,
	} {
		if got := isRemote(host); got != want {
			t.Errorf("isRemote(%q) = %v", host, got)
		}
	}
}
