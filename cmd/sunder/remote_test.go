//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

// The controller has the engine's socket, and a network namespace with no route at all.
func TestEtcdPassesWithNoRouteToTheContainers(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	need(t, "local")
	if os.Getenv("DOCKER_HOST") != "" {
		t.Skip("needs the engine's usual socket")
	}
	system := etcd.System()
	if _, err := (servers.Cache{}).Build(t.Context(), system.Programs[0].Name, system.Programs[0].Package, system.Version); err != nil {
		t.Fatal(err)
	}
	scenario := filepath.Join(t.TempDir(), "cuts.yaml")
	err := os.WriteFile(scenario, []byte(`
system: etcd
time-limit: 10s
steps:
  - {partition: {cut: n1}, for: 3s}
  - {partition: {cut: n2, from: clients, by: reset}, for: 3s}
`), 0o644)
	if err != nil {
		t.Fatal(err)
	}

	c := command(t, "run", scenario, "--runtime", "docker", "--json")
	c.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		c.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		c.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		c.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	r, h := c.start().result(0)
	if len(r.Faults) != 1 || r.Faults[0].Probed != 2 || r.Ops.OK == 0 || r.Ops.Fail+r.Ops.Unknown == 0 {
		t.Errorf("faults %+v, operations %+v", r.Faults, r.Ops)
	}
	if !slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Step != nil && e.Step.Verb == history.VerbCanJoin }) {
		t.Error("no fresh node tried to join")
	}
	if left := leftInDocker(t, "docker", r.Run); left != "" {
		t.Errorf("left behind: %q", left)
	}
}
