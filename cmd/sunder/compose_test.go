//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/results"
)

// project is an exported folder, in the hands of someone who has only Docker.
type project struct {
	t         *testing.T
	dir, name string
	// network replaces the subnet that the export drew, which a parallel test may have drawn too.
	network string
}

// compose stands for the docker compose that the manual names, or else for the older docker-compose.
const compose = "docker-compose"

var hasComposePlugin = sync.OnceValue(func() bool { return exec.Command("docker", "compose", "version").Run() == nil })

// tool runs a command in the folder. It outlasts the test's context, so that it can clean up.
func (p project) tool(name string, args ...string) (output string, code int) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.t.Context()), 10*time.Minute)
	defer cancel()
	if name == compose && hasComposePlugin() {
		name, args = "docker", append([]string{"compose"}, args...)
	}
	cmd := exec.CommandContext(ctx, name, args...)
	// A busy engine can take longer than the minute that Compose gives it.
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "COMPOSE_HTTP_TIMEOUT=600", "SUNDER_NETWORK="+p.network)
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return string(said), cmd.ProcessState.ExitCode()
}

func (p project) must(name string, args ...string) string {
	p.t.Helper()
	output, code := p.tool(name, args...)
	if code != 0 {
		p.t.Fatalf("%s %v: exit %d\n%s", name, args, code, output)
	}
	return strings.TrimSpace(output)
}

// list returns the IDs of the project's things of one kind.
func (p project) list(args ...string) []string {
	p.t.Helper()
	return strings.Fields(p.must("docker", append(args, "-q", "--filter", "label=com.docker.compose.project="+p.name)...))
}

func (p project) down() {
	p.t.Helper()
	kinds := [][]string{{"ps", "-a"}, {"network", "ls"}, {"volume", "ls"}}
	for _, kind := range kinds {
		if len(p.list(kind...)) == 0 {
			p.t.Errorf("docker %v finds nothing of the project even before down", kind)
		}
	}
	p.must(compose, "down", "-v")
	for _, kind := range kinds {
		if left := p.list(kind...); len(left) > 0 {
			p.t.Errorf("after down -v, docker %v still finds %v", kind, left)
		}
	}
}

func needCompose(t *testing.T, more ...string) {
	t.Parallel()
	need(t, "docker")
	if !hasComposePlugin() {
		more = append(more, compose)
	}
	for _, tool := range append(more, "docker") {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs the %s command", tool)
		}
	}
}

// importPython makes the image $1 of the machine's own Python, so that nothing is pulled.
const importPython = `lib=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
tar -ch --exclude='config-*' --exclude=test --exclude=sitecustomize.py /usr/bin/python3 "$lib" $(ldd /usr/bin/python3 | grep -o '/[^ ]*') | docker import - "$1"`

func TestAPythonDriverRunsUnderCompose(t *testing.T) {
	needCompose(t, "/usr/bin/python3", "redis-server")
	p := project{t: t, name: "sunder-test-" + strings.ToLower(rand.Text()[:8])}
	p.dir, p.network = filepath.Join(t.TempDir(), p.name), "10.215.0"
	if err := os.Mkdir(p.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	p.must("sh", "-ec", importPython, "sh", p.name)
	t.Cleanup(func() { p.must("docker", "rmi", p.name) })
	system, err := filepath.Abs("../../examples/redis-sentinel/redis-sentinel.yaml")
	if err != nil {
		t.Fatal(err)
	}
	scenario := filepath.Join(t.TempDir(), "calm.yaml")
	if err := os.WriteFile(scenario, []byte("time-limit: 2s\nsystem: "+system), 0o600); err != nil {
		t.Fatal(err)
	}
	export := command(t, "compose", scenario, "--to", p.dir, "--driver-image", p.name).start()
	if code := export.exit(); code != 0 {
		t.Fatalf("exit %d\n%s", code, &export.said)
	}
	t.Cleanup(func() { p.must(compose, "down", "-v", "--rmi", "all") })
	output, code := p.tool(compose, "up", "--exit-code-from", "controller")
	// A busy machine may leave it inconclusive.
	if r, err := (results.Folder{Dir: p.dir}).Result(); code != 0 && code != 3 || err != nil || r.Ops.OK == 0 {
		t.Fatalf("exit %d, %v\n%s", code, err, output)
	}
}

func TestAnExportedRunFailsTheSameWayUnderCompose(t *testing.T) {
	needCompose(t)
	original, _ := command(t, "run", "etcd-stale-read", "--json").start().result(1)
	signature := original.Findings[0].Signature
	export := command(t, "compose", original.Dir, "--to", "made").start()
	if code := export.exit(); code != 0 {
		t.Fatalf("exit %d\n%s", code, &export.said)
	}

	p := project{t: t, name: "sunder-test-" + strings.ToLower(rand.Text()[:8])}
	p.dir = filepath.Join(t.TempDir(), "a new place", p.name)
	for _, err := range []error{
		os.Mkdir(filepath.Dir(p.dir), 0o755), os.Rename(filepath.Join(export.Dir, "made"), p.dir), os.RemoveAll(original.Dir),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	owner := os.Getuid()
	if owner == 0 {
		// The controller is to write as the folder's owner, which root would not show.
		owner = 4321
		if err := os.Chown(p.dir, owner, owner); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() {
		if output, code := p.tool(compose, "down", "-v", "--rmi", "all"); code != 0 {
			t.Errorf("the project was not removed:\n%s", output)
		}
	})

	output, code := p.tool(compose, "up", "--exit-code-from", "controller")
	again, err := results.Folder{Dir: p.dir}.Result()
	if code != 1 || err != nil || !replay.Shows(again.Judgement, signature) || !strings.Contains(output, signature+" came back") {
		t.Fatalf("exit %d, %v; want 1 and %s\n%s", code, err, signature, output)
	}
	if page, err := os.ReadFile(filepath.Join(p.dir, "report.html")); err != nil || !bytes.Contains(page, []byte(again.Findings[0].Property)) {
		t.Errorf("no report of the finding lies beside the Compose file: %v", err)
	}
	if err := filepath.Walk(filepath.Join(p.dir, "sunder-runs"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != owner {
			t.Errorf("%s does not belong to the folder's owner", path)
		}
		return err
	}); err != nil {
		t.Error(err)
	}
	powers := p.must("docker", append([]string{"inspect", "-f", "privileged={{.HostConfig.Privileged}}{{range .Mounts}} {{.Source}}{{end}}"}, p.list("ps", "-a")...)...)
	if strings.Contains(powers, "privileged=true") || strings.Contains(powers, "docker.sock") {
		t.Errorf("a container has more than it needs:\n%s", powers)
	}
	if internal := p.must("docker", append([]string{"network", "inspect", "-f", "{{.Internal}}"}, p.list("network", "ls")...)...); internal != "true" {
		t.Errorf("the network is internal: %s", internal)
	}
	p.down()

	p.must(compose, "-f", "docker-compose.yml", "-f", "hold.yml", "up", "-d")
	controller := p.must(compose, "ps", "-q", "controller")
	p.must("docker", "wait", controller)
	output = p.must("docker", "logs", controller)
	kept := regexp.MustCompile(`n2 is kept at (\S+), listening on 2379 2380\n`).FindStringSubmatch(output)
	hint := regexp.MustCompile(`docker compose exec (n1) (\S+)`).FindStringSubmatch(output)
	if kept == nil || hint == nil {
		t.Fatalf("the controller did not say how to reach the nodes:\n%s", output)
	}
	if version := p.must(compose, "exec", "-T", hint[1], hint[2], "--version"); !strings.Contains(version, "etcd Version") {
		t.Errorf("the command that the controller gave printed %q", version)
	}
	if running := p.must("docker", "top", p.must(compose, "ps", "-q", "n2")); !strings.Contains(running, kept[1]+":2379") {
		t.Errorf("no server is held at %s:\n%s", kept[1], running)
	}
	p.down()
}

func TestComposeRefusesBadInputAndWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("SUNDER_NETWORK", "")
	if err := errors.Join(os.Mkdir("taken", 0o755), os.WriteFile("taken/README.md", []byte("mine"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"compose etcd-stale-read":                         "--to",
		"compose --to new":                                "an argument is missing",
		"compose etcd-stale-raed --to new":                `"etcd-stale-read"`,
		"compose taken --to new":                          "not a run folder",
		"compose etcd-stale-read --to taken":              "not empty",
		"compose etcd-stale-read --to taken/README.md":    "not a directory",
		"compose etcd-stale-read --to new --pin":          "needs a run folder",
		"compose etcd-stale-read --to new --repeat 0":     "at least 1",
		"compose etcd-stale-read --to new --set raed=x":   `"read"`,
		"compose etcd-stale-read --to new --image $(x)":   "not the name of an image",
		"compose etcd-stale-read --to new --agent absent": "--agent",
		"compose etcd --to new --driver-image a":          "has no driver",
		"compose-controller":                              "not a controller's container",
	} {
		if code, stdout, stderr := call(t, "", strings.Fields(line)...); code != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("sunder %s: exit %d, %q, %q; want %q", line, code, stdout, stderr, want)
		}
	}
	mine, _ := os.ReadFile("taken/README.md")
	if all, _ := filepath.Glob("*"); len(all) != 1 || string(mine) != "mine" {
		t.Errorf("the folder now holds %v, and the file %q", all, mine)
	}
}
