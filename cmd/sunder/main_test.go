//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/results"
)

// scratch is outside the checkout, and open to an unprivileged user.
var scratch string

func TestMain(m *testing.M) {
	cluster.Main()
	var err error
	if scratch, err = os.MkdirTemp("", "sunder-test-"); err == nil {
		err = os.Chmod(scratch, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

// installed is the command as a user gets it, from a plain go install.
var installed = sync.OnceValues(func() (string, error) {
	install := exec.Command("go", "install", ".")
	install.Env = append(os.Environ(), "GOBIN="+scratch)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return filepath.Join(scratch, "sunder"), nil
})

// onEachRuntime runs a test in parallel on docker and local.
func onEachRuntime(t *testing.T, test func(t *testing.T, runtime string)) {
	t.Parallel()
	for _, name := range []string{"docker", "local"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			need(t, name)
			test(t, name)
		})
	}
}

func need(t testing.TB, runtime string) {
	t.Helper()
	runtimes := program().Runtimes
	clustertest.Need(t, runtimes[slices.IndexFunc(runtimes, func(r cluster.Runtime) bool { return r.Name() == runtime })])
}

// invocation is the installed command, running in a folder of its own.
type invocation struct {
	*exec.Cmd
	t        testing.TB
	stdout   bytes.Buffer
	progress *bufio.Scanner
	said     strings.Builder
}

func command(t testing.TB, args ...string) *invocation {
	t.Helper()
	binary, err := installed()
	if err != nil {
		t.Fatal(err)
	}
	c := &invocation{Cmd: exec.CommandContext(t.Context(), binary, args...), t: t}
	if c.Dir, err = os.MkdirTemp(scratch, "a folder "); err != nil {
		t.Fatal(err)
	}
	// A group of its own, so that a test can send what a terminal would.
	c.Stdout, c.SysProcAttr = &c.stdout, &syscall.SysProcAttr{Setpgid: true}
	return c
}

func (c *invocation) start() *invocation {
	c.t.Helper()
	stderr, err := c.StderrPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		c.t.Fatal(err)
	}
	c.progress = bufio.NewScanner(stderr)
	return c
}

// until reads progress up to a line that holds the text.
func (c *invocation) until(text string) *invocation {
	c.t.Helper()
	for c.progress.Scan() {
		if fmt.Fprintln(&c.said, c.progress.Text()); text != "" && strings.Contains(c.progress.Text(), text) {
			return c
		}
	}
	if text != "" {
		c.t.Fatalf("sunder never said %q:\n%s%s", text, &c.said, &c.stdout)
	}
	return c
}

func (c *invocation) exit() int {
	if c.ProcessState == nil {
		_ = c.until("").Wait() // the exit code tells
	}
	return c.ProcessState.ExitCode()
}

// result waits for a command that was given --json, and checks its exit code.
// Where a pass is wanted, stalls of a busy machine may leave it inconclusive.
func (c *invocation) result(want int) (results.Result, *history.History) {
	c.t.Helper()
	code := c.exit()
	var r results.Result
	if err := json.Unmarshal(c.stdout.Bytes(), &r); err != nil {
		c.t.Fatalf("exit %d: %v\n%s%s", code, err, &c.said, &c.stdout)
	}
	if !filepath.IsAbs(r.Dir) {
		r.Dir = filepath.Join(c.Dir, r.Dir)
	}
	h, err := results.Folder{Dir: r.Dir}.History()
	if err != nil {
		c.t.Fatal(err)
	}
	stalled := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Stall != nil && e.Stall.Length >= h.Header.Rules.Patience })
	if excused := want == 0 && r.Verdict == checkers.Inconclusive && stalled; code != r.Verdict.ExitCode() || code != want && !excused {
		c.t.Fatalf("exit %d, want %d\n%s%s", code, want, &c.said, &c.stdout)
	}
	return r, h
}

// marked lists the processes whose command line holds the mark.
func marked(mark string) []testkit.Process {
	return slices.DeleteFunc(testkit.Processes(), func(p testkit.Process) bool {
		return !strings.Contains(strings.Join(p.Args(), " "), "--initial-cluster-token="+mark)
	})
}

// mark returns a --set value by which this test's etcd processes can be told.
func mark(t *testing.T) (token, setting string) {
	token = fmt.Sprintf("%d-%s.", os.Getpid(), t.Name())
	return token, "initial-cluster-token=" + token
}

// leftInDocker lists the containers, networks and volumes of a run.
func leftInDocker(t testing.TB, runtime, run string) string {
	t.Helper()
	if runtime != "docker" {
		return ""
	}
	var left []string
	for _, list := range [][]string{{"ps", "-a"}, {"network", "ls"}, {"volume", "ls"}} {
		left = append(left, dockerCommand(t, append(list, "-q", "--filter", "label=sunder.run="+run)...)...)
	}
	return strings.Join(left, " ")
}

// dockerCommand returns the words that docker prints.
func dockerCommand(t testing.TB, args ...string) []string {
	t.Helper()
	if _, err := exec.LookPath("docker"); err != nil {
		t.Skip("needs the docker command")
	}
	var said bytes.Buffer
	cmd := exec.Command("docker", args...)
	cmd.Stderr = &said
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker %q: %v: %s", args, err, &said)
	}
	return strings.Fields(string(output))
}
