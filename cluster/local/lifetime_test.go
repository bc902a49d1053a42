//go:build linux

package local

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
	"github.com/sunder-harness/sunder/internal/testkit"
)

const (
	controllerVariable = "SUNDER_TEST_CONTROLLER"
	patience           = time.Minute
)

var sleeper = cluster.Process{Name: "server", Path: "sleep", Args: []string{"600"}}

// standInController starts a server and says "ready". On SIGINT it says the server's state.
func standInController(mode string) {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	ctx, keep := context.Background(), mode == "keep"
	if mode == "deleted" {
		check(os.Remove(os.Args[0]))
	}
	created, err := New().Create(ctx, cluster.Spec{Run: mode, Nodes: names(1), Keep: keep})
	check(err)
	node, err := cluster.Connect(ctx, created.Slots()[0], keep, cluster.Hooks{})
	check(err)
	check(node.Start(ctx, sleeper))
	fmt.Println("ready")
	select {
	case <-interrupts:
		state, err := node.State(ctx, sleeper.Name)
		check(err)
		fmt.Println(state)
	case <-time.After(patience):
	}
	check(created.Close(ctx))
	os.Exit(0)
}

type controller struct {
	*exec.Cmd
	out *bufio.Reader
	// run is the hub, the agent and the server.
	run []testkit.Process
}

func startController(t *testing.T, program, mode string, as *syscall.Credential) *controller {
	t.Helper()
	clustertest.Need(t, New())
	cmd := exec.Command(program)
	cmd.Env, cmd.Stderr = append(os.Environ(), controllerVariable+"="+mode), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	c := &controller{Cmd: cmd, out: bufio.NewReader(out)}
	t.Cleanup(c.kill)
	c.expect(t, "ready")
	if c.run = testkit.Process(cmd.Process.Pid).Descendants(); len(c.run) != 3 {
		t.Fatalf("the run has the processes %v, want three", c.run)
	}
	return c
}

func (c *controller) expect(t *testing.T, want string) {
	t.Helper()
	if line, err := c.out.ReadString('\n'); line != want+"\n" {
		t.Fatalf("the controller said %q, want %q: %v", line, want, err)
	}
}

func (c *controller) kill() {
	_ = c.Process.Kill()
	_ = c.Wait()
}

// stat returns the fields after a process's name, or nil if it has gone.
func stat(pid testkit.Process) []string {
	content, _ := os.ReadFile(pid.Path("stat"))
	return strings.Fields(string(content[bytes.LastIndexByte(content, ')')+1:]))
}

func alive(pid testkit.Process) bool {
	fields := stat(pid)
	return len(fields) > 0 && fields[0] != "Z"
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func TestNothingSurvivesAKilledController(t *testing.T) {
	c := startController(t, os.Args[0], "plain", nil)
	c.kill()
	eventually(t, "the run has gone", func() bool { return !slices.ContainsFunc(c.run, alive) })
}

func TestCtrlCReachesOnlyTheController(t *testing.T) {
	c := startController(t, os.Args[0], "plain", nil)
	const session = 3
	for _, pid := range c.run {
		if stat(pid)[session] == stat(testkit.Process(c.Process.Pid))[session] {
			t.Errorf("process %d is in the terminal's session", pid)
		}
	}
	must(t, syscall.Kill(-c.Process.Pid, syscall.SIGINT))
	c.expect(t, string(cluster.Running))
	must(t, c.Wait())
	if slices.ContainsFunc(c.run, alive) {
		t.Error("a process outlived Close")
	}
}

func TestAnUnprivilegedControllerWhoseProgramIsDeleted(t *testing.T) {
	// Unlike t.TempDir, this has no parent that shuts other users out.
	dir, err := os.MkdirTemp("", "sunder-test")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o777))
	content, err := os.ReadFile(os.Args[0])
	must(t, err)
	program := filepath.Join(dir, "controller")
	must(t, os.WriteFile(program, content, 0o755))

	var nobody *syscall.Credential
	if os.Geteuid() == 0 {
		if advice := adviceFor(syscall.EPERM, os.DirFS("/proc/sys"), false); strings.Contains(advice, "sysctl") {
			t.Skip(advice)
		}
		nobody = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	c := startController(t, program, "deleted", nobody)
	must(t, c.Process.Signal(os.Interrupt))
	c.expect(t, string(cluster.Running))
}

func clean(t *testing.T) []string {
	t.Helper()
	removed, err := New().Clean(context.Background())
	must(t, err)
	return removed
}

func TestCleanEndsAKeptRunOnceItsControllerHasGone(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Cleanup(func() { clean(t) })
	kept, live := startController(t, os.Args[0], "keep", nil), startController(t, os.Args[0], "plain", nil)
	if removed := clean(t); len(removed) > 0 {
		t.Errorf("Clean took %q from live controllers", removed)
	}

	must(t, kept.Process.Signal(os.Interrupt))
	kept.expect(t, string(cluster.Running))
	must(t, kept.Wait())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if removed := clean(t); len(removed) > 0 || !alive(kept.run[2]) {
		t.Errorf("the kept server has gone, or Clean took %q from another cache", removed)
	}

	t.Setenv("XDG_CACHE_HOME", cache)
	want := []string{fmt.Sprintf("kept run keep (process %d)", kept.run[0])}
	if removed := clean(t); !slices.Equal(removed, want) {
		t.Errorf("Clean removed %q, want %q", removed, want)
	}
	if slices.ContainsFunc(kept.run, alive) || !alive(live.run[2]) {
		t.Error("Clean ended the wrong processes")
	}
}

func TestCleanSparesAnotherProgramOfTheSameName(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	shell, err := exec.LookPath("sh")
	must(t, err)
	namesake := filepath.Join(t.TempDir(), sandbox.KeptName)
	must(t, os.Symlink(shell, namesake))
	cmd := exec.Command(namesake, "-c", "read line; true")
	cmd.Args[0] = "sh"
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	if removed := clean(t); len(removed) > 0 {
		t.Errorf("Clean removed %q", removed)
	}
	discard(stdin)
	must(t, cmd.Wait())
}

// mutable is a stream whose writes can be made to vanish, as a frozen controller's do.
type mutable struct {
	io.ReadWriteCloser
	muted atomic.Bool
}

func (m *mutable) Write(p []byte) (int, error) {
	if m.muted.Load() {
		return len(p), nil
	}
	return m.ReadWriteCloser.Write(p)
}

// Close keeps the agent from learning that the controller has given up on it.
func (m *mutable) Close() error { return nil }

func TestOnlyAnAgentWithoutHeartbeatsGivesUp(t *testing.T) {
	created := create(t, cluster.Spec{Nodes: names(2)})
	slots := created.Slots()
	idle := attach(t, slots[0], cluster.Hooks{})
	must(t, idle.Start(t.Context(), sleeper))
	time.Sleep(time.Second)

	stream := &mutable{ReadWriteCloser: slots[1].Stream}
	slots[1].Stream = stream
	must(t, attach(t, slots[1], cluster.Hooks{}).Start(t.Context(), sleeper))
	stream.muted.Store(true)
	eventually(t, "one agent and one server are left", func() bool { return len(testkit.Process(created.hub.process.Pid).Descendants()) == 2 })
	if state, err := idle.State(t.Context(), sleeper.Name); state != cluster.Running {
		t.Errorf("on the node with heartbeats the server is %q: %v", state, err)
	}
}

func TestAStallIsReported(t *testing.T) {
	const pause = time.Second
	created := create(t, cluster.Spec{Nodes: names(1)})
	var reported atomic.Bool
	node := attach(t, created.Slots()[0], cluster.Hooks{Stall: func(d time.Duration) {
		if d > pause/2 {
			reported.Store(true)
		}
	}})
	must(t, node.Start(t.Context(), sleeper))
	agent := int(testkit.Process(created.hub.process.Pid).Descendants()[0])
	eventually(t, "a stall is reported", func() bool {
		must(t, syscall.Kill(agent, syscall.SIGSTOP))
		time.Sleep(pause)
		must(t, syscall.Kill(agent, syscall.SIGCONT))
		time.Sleep(pause / 4)
		return reported.Load()
	})
}
