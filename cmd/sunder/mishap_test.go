//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/results"
)

const longLoad = "system: etcd\nnodes: 1\nrate: 30\nsteps:\n  - wait: 10m\n"

// scenario prepares a run of the text.
func scenario(t testing.TB, runtime, text string, flags ...string) *invocation {
	t.Helper()
	c := command(t, append([]string{"run", "scenario.yaml", "--runtime", runtime, "--json"}, flags...)...)
	expect.NoError(t, os.WriteFile(filepath.Join(c.Dir, "scenario.yaml"), []byte(text), 0o600))
	return c
}

// folder is that of the one run that the command has begun.
func (c *invocation) folder() results.Folder {
	c.t.Helper()
	dirs, _ := filepath.Glob(filepath.Join(c.Dir, "sunder-runs", "*", "history.jsonl"))
	if len(dirs) != 1 {
		c.t.Fatalf("the histories are %q", dirs)
	}
	return results.Folder{Dir: filepath.Dir(dirs[0])}
}

// loaded waits until the history's file holds an operation that succeeded.
func (c *invocation) loaded() *invocation {
	c.t.Helper()
	folder := c.until("wait 10m").folder()
	if ok, _ := pause.Until(c.t.Context(), time.Minute, func() bool {
		h, err := folder.History()
		return err == nil && slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Op != nil && e.Op.Outcome == history.OK })
	}); !ok {
		c.t.Fatal("no operation succeeded")
	}
	return c
}

// containers lists those of the command's run.
func (c *invocation) containers() []string {
	return dockerCommand(c.t, "ps", "-aq", "--no-trunc", "--filter", "label=sunder.run="+c.folder().Run())
}

// killAgent sends SIGKILL to the agent of one of the run's nodes.
func (c *invocation) killAgent(runtime string) {
	c.t.Helper()
	if runtime == "docker" {
		dockerCommand(c.t, "kill", c.containers()[0])
		return
	}
	family := testkit.Process(c.Process.Pid).Descendants()
	agent := family[slices.IndexFunc(family, func(p testkit.Process) bool { return p.Args()[0] == "sunder-node" })]
	expect.NoError(c.t, syscall.Kill(int(agent), syscall.SIGKILL))
}

// wantMishap waits for the run to end as an error with that cause, and has its history checked.
func (c *invocation) wantMishap(cause string) (checked results.Result) {
	c.t.Helper()
	r, h := c.result(4)
	if !strings.Contains(r.Reasons[0], cause) {
		c.t.Errorf("the reasons are %q, and the first should say %q", r.Reasons, cause)
	}
	c.t.Log(r.Reasons[0])
	check := command(c.t, "check", "--json", r.Dir).start()
	code := check.exit()
	expect.NoError(c.t, json.Unmarshal(check.stdout.Bytes(), &checked))
	if code < 3 || len(h.Events) == 0 || checked.Ops != r.Ops || len(checked.Findings) > 0 {
		c.t.Errorf("check exits %d on %d events: %s%s", code, len(h.Events), &check.said, &check.stdout)
	}
	return checked
}

func (c *invocation) wantMishapUnderLoad(cause string) {
	c.t.Helper()
	if checked := c.wantMishap(cause); checked.Ops.OK == 0 {
		c.t.Errorf("the history has no successful operation: %+v", checked.Ops)
	}
}

func TestAFullDiskUnderTheRunFolderIsNamed(t *testing.T) {
	t.Parallel()
	need(t, "local")
	c := scenario(t, "local", longLoad)
	disk := filepath.Join(c.Dir, "sunder-runs")
	expect.NoError(t, os.Mkdir(disk, 0o755))
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m"); err != nil {
		t.Skipf("needs to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { expect.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	c.start().loaded()
	if err := os.WriteFile(filepath.Join(disk, "ballast"), make([]byte, 4<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	c.wantMishapUnderLoad("no space left on device")
}

func TestAKilledAgentIsNamed(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, runtime string) {
		c := scenario(t, runtime, longLoad).start().loaded()
		c.killAgent(runtime)
		c.wantMishapUnderLoad("killed from outside")
		if left := leftInDocker(t, runtime, c.folder().Run()); left != "" {
			t.Errorf("left behind: %s", left)
		}
	})
}

func TestAContainerRemovedFromOutsideIsNamed(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	c := scenario(t, "docker", longLoad).start().loaded()
	dockerCommand(t, "rm", "--force", c.containers()[0])
	c.wantMishapUnderLoad("container was removed from outside")
	if left := leftInDocker(t, "docker", c.folder().Run()); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestADroppedDockerConnectionIsNamed(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	if os.Getenv("DOCKER_HOST") != "" {
		t.Skip("needs the engine's usual socket")
	}
	for _, how := range []string{"for a moment", "for good"} {
		t.Run(how, func(t *testing.T) {
			c := scenario(t, "docker", longLoad)
			proxy := proxyEngine(t)
			c.Env = append(os.Environ(), "DOCKER_HOST=unix://"+proxy.Addr().String())
			run := c.start().loaded().folder().Run()
			if how == "for good" {
				defer removeFromDocker(t, run)
				expect.NoError(t, proxy.Close())
			}
			proxy.drop()
			c.wantMishapUnderLoad("the connection to the Docker engine dropped")
			left, advised := leftInDocker(t, "docker", run), strings.Contains(c.stdout.String(), "sunder clean")
			// What a dead run left, another test's sunder clean may take.
			if gone := how == "for good"; advised != gone || left != "" && !gone {
				t.Errorf("left behind: %q, and sunder said %s", left, &c.stdout)
			}
		})
	}
}

// removeFromDocker spares other tests what sunder clean would do to their images.
func removeFromDocker(t *testing.T, run string) {
	for _, kind := range []struct{ list, remove []string }{
		{[]string{"ps", "-a"}, []string{"rm", "--force"}},
		{[]string{"network", "ls"}, []string{"network", "rm"}},
		{[]string{"volume", "ls"}, []string{"volume", "rm"}},
	} {
		if ids := dockerCommand(t, append(kind.list, "-q", "--filter", "label=sunder.run="+run)...); len(ids) > 0 {
			_ = exec.Command("docker", append(kind.remove, ids...)...).Run() // they may have gone meanwhile
		}
	}
}

// engineProxy is a socket of the test's own in front of the engine's.
type engineProxy struct {
	net.Listener
	open sync.Map
}

func proxyEngine(t *testing.T) *engineProxy {
	dir, err := os.MkdirTemp(scratch, "")
	expect.NoError(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "engine.sock"))
	expect.NoError(t, err)
	p := &engineProxy{Listener: listener}
	t.Cleanup(func() { _ = p.Close(); p.drop() })
	go func() {
		for {
			client, err := p.Accept()
			if err != nil {
				return
			}
			engine, err := net.Dial("unix", "/var/run/docker.sock")
			if err != nil {
				_ = client.Close()
				continue
			}
			p.open.Store(client, nil)
			pour := func(to, from net.Conn) { _, _ = io.Copy(to, from); _, _ = to.Close(), from.Close() }
			go pour(client, engine)
			go pour(engine, client)
		}
	}()
	return p
}

// drop breaks the connections that are open now.
func (p *engineProxy) drop() {
	var open []net.Conn
	for conn := range p.open.Range {
		open = append(open, conn.(net.Conn))
	}
	for _, conn := range open {
		_ = conn.Close()
	}
}

func TestAServerThatFloodsItsLogIsNamed(t *testing.T) {
	t.Parallel()
	need(t, "local")
	c := scenario(t, "local", "system: flood.yaml\nnodes: 1\n")
	standInServer := "programs: [yes]\nprocesses: {run: [yes, " + strings.Repeat("again", 1000) + "]}\nserve: GET :80/\nviews: [{ask: GET :80/, members: all.*, name: name}]\nrules: {fixed-members: true}\n"
	expect.NoError(t, os.WriteFile(filepath.Join(c.Dir, "flood.yaml"), []byte(standInServer), 0o600))
	c.start().wantMishap("yes on n1 floods its log")
	log, err := os.Stat(filepath.Join(c.folder().Dir, "nodes", "n1", "yes.log"))
	if err != nil || log.Size() > 66<<20 {
		t.Errorf("the log: %+v, %v", log, err)
	}
}
