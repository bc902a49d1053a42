//go:build linux

package clustertest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/expect"
)

const (
	// patience is how long to wait for what must happen.
	patience = time.Minute
	// moment is how long to wait for what must not.
	moment = 250 * time.Millisecond
)

var testBinary = sync.OnceValues(func() (cluster.Program, error) {
	path, err := os.Executable()
	if err != nil {
		return cluster.Program{}, err
	}
	content, err := os.ReadFile(path)
	return cluster.Program{Name: puppetProgram, Path: path, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content))}, err
})

// create makes a network of nodes named n1, n2 and so on, for the length of a test.
func create(t testing.TB, runtime cluster.Runtime, size int) cluster.Network {
	t.Helper()
	return createWith(t, runtime, size, cluster.Spec{})
}

func createWith(t testing.TB, runtime cluster.Runtime, size int, spec cluster.Spec) cluster.Network {
	t.Helper()
	program, err := testBinary()
	must(t, err)
	spec.Run, spec.Programs = "test-"+strings.ToLower(rand.Text()[:8]), append(spec.Programs, program)
	for i := range size {
		spec.Nodes = append(spec.Nodes, fmt.Sprintf("n%d", i+1))
	}
	network, err := runtime.Create(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, network.Close(context.Background())) })
	return network
}

// rig is a network whose nodes are connected.
func rig(t testing.TB, runtime cluster.Runtime, size int) (cluster.Network, []*node) {
	t.Helper()
	network := create(t, runtime, size)
	var nodes []*node
	for _, slot := range network.Slots() {
		nodes = append(nodes, connect(t, slot, false))
	}
	return network, nodes
}

// node is a connected node, and what its hooks have heard.
type node struct {
	*cluster.Node
	mu sync.Mutex
	// heard has each process's lines, with marks for its matches and exits.
	heard map[string][]string
	exits map[string][]cluster.Exit
	lost  error
}

const (
	exitMark  = "<exit>"
	matchMark = "<match>"
)

func connect(t testing.TB, slot cluster.Slot, keep bool) *node {
	t.Helper()
	n := &node{heard: map[string][]string{}, exits: map[string][]cluster.Exit{}}
	hear := func(process, text string) { n.locked(func() { n.heard[process] = append(n.heard[process], text) }) }
	var err error
	n.Node, err = cluster.Connect(t.Context(), slot, keep, cluster.Hooks{
		Log:   func(process string, line []byte) { hear(process, string(line)) },
		Match: func(process, pattern, line string) { hear(process, matchMark+" "+pattern+" "+line) },
		Exit: func(exit cluster.Exit) {
			hear(exit.Process, exitMark)
			n.locked(func() { n.exits[exit.Process] = append(n.exits[exit.Process], exit) })
		},
		Lost: func(err error) { n.locked(func() { n.lost = err }) },
	})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	return n
}

func (n *node) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *node) lines(process string) (lines []string) {
	n.locked(func() { lines = slices.Clip(n.heard[process]) })
	return lines
}

func (n *node) loss() (err error) {
	n.locked(func() { err = n.lost })
	return err
}

func (n *node) awaitLine(t testing.TB, process, line string) {
	t.Helper()
	if !soon(func() bool { return slices.Contains(n.lines(process), line) }) {
		t.Fatalf("%s on %s never said %q, only %q", process, n.Name, line, n.lines(process))
	}
}

// awaitExit returns the next exit of a process that has not been returned yet.
func (n *node) awaitExit(t testing.TB, process string) (exit cluster.Exit) {
	t.Helper()
	eventually(t, process+" exits", func() (ok bool) {
		n.locked(func() {
			ok = len(n.exits[process]) > 0
			if ok {
				exit, n.exits[process] = n.exits[process][0], n.exits[process][1:]
			}
		})
		return ok
	})
	return exit
}

// startReady starts a process and waits until it says that it is ready.
func (n *node) startReady(t testing.TB, p cluster.Process) {
	t.Helper()
	must(t, n.Start(t.Context(), p))
	n.awaitLine(t, p.Name, "ready")
}

// play runs a puppet to a successful end, and returns its standard output.
func (n *node) play(t testing.TB, role string, args ...string) string {
	t.Helper()
	out, err := n.Run(t.Context(), puppet("", role, args...))
	must(t, err)
	if out.Code != 0 {
		t.Fatalf("%s on %s exited with %d: %s", role, n.Name, out.Code, out.Stderr)
	}
	return string(out.Stdout)
}

func (n *node) read(t testing.TB, path string) string {
	t.Helper()
	content, err := n.ReadFile(t.Context(), path)
	must(t, err)
	return string(content)
}

func (n *node) wantState(t testing.TB, process string, want cluster.State) {
	t.Helper()
	state, err := n.State(t.Context(), process)
	must(t, err)
	equal(t, "the state of "+process, state, want)
}

func handles(nodes []*node) []*cluster.Node {
	var all []*cluster.Node
	for _, n := range nodes {
		all = append(all, n.Node)
	}
	return all
}

func soon(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !soon(holds) {
		t.Fatalf("waited in vain until %s", what)
	}
}

var must, wantError = expect.NoError, expect.Error

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantCause(t testing.TB, err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Errorf("got error %v, want %v", err, cause)
	}
}

func discard(c io.Closer) { _ = c.Close() }
