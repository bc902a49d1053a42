package scylla

import (
	"context"
	"flag"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
)

var record = flag.Bool("record", false, "save the real server's answers in testdata")

// realNode is a server on a loopback address.
type realNode struct {
	*conn
	addr, dir string
	process   *exec.Cmd
}

func newRealNode(t *testing.T, addr string) *realNode {
	dial := func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", to.String())
	}
	return &realNode{conn: connectThrough(t, addr, recordedVersion, dial), addr: addr, dir: t.TempDir()}
}

func (n *realNode) start(t *testing.T, binary string) {
	t.Helper()
	setup, err := n.Launch(systems.Launch{
		Self: n.node, Founder: true, Members: []history.Identity{{Addr: addr1}},
		ConfigDir: n.dir, DataDir: filepath.Join(n.dir, "data"), Program: func(string) string { return binary },
	})
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(setup.Files[0].Path, setup.Files[0].Data, 0o600))
	process := exec.CommandContext(t.Context(), binary, setup.Processes[0].Args...)
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	expect.NoError(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	n.process = process
}

func (n *realNode) signal(t *testing.T, sig syscall.Signal) {
	t.Helper()
	expect.NoError(t, n.process.Process.Signal(sig))
}

// lists reports whether the node's gossip has that many members in a status.
func (n *realNode) lists(ctx context.Context, count int, status history.Status) bool {
	view, err := n.View(ctx, gossipLayer)
	return err == nil && len(slices.DeleteFunc(view.Members, func(m history.Member) bool { return m.Status != status })) == count
}

// TestAnswersOfARealServer takes three nodes through each of the situations.
func TestAnswersOfARealServer(t *testing.T) {
	binary := os.Getenv("SUNDER_SCYLLA_5_2")
	if binary == "" || testing.Short() {
		t.Skip("needs a real server: set SUNDER_SCYLLA_5_2 to its path, as docs/systems/scylla.md says, and leave out -short")
	}
	ctx := t.Context()
	await := func(what string, done func() bool) {
		t.Helper()
		ok, _ := pause.Until(ctx, 5*time.Minute, func() bool { return pause.For(ctx, time.Second) == nil && done() })
		if !ok {
			t.Fatalf("waited in vain until %s", what)
		}
	}
	examine := func(name string) {
		r := &recording{addr: situations[name].addr, live: true, answers: map[string][]string{}}
		if t.Run(name, func(t *testing.T) { situations[name].check(t, r.connect(t, recordedVersion)) }) && *record {
			r.save(t, name)
		}
	}
	n1, n2, n3 := newRealNode(t, addr1), newRealNode(t, addr2), newRealNode(t, addr3)
	allAlive := func() bool {
		return !slices.ContainsFunc([]*realNode{n1, n2, n3}, func(n *realNode) bool { return n.running(ctx) != nil || !n.lists(ctx, 3, history.Alive) })
	}

	// Without its seed, a node gets no further than its REST API.
	n2.start(t, binary)
	await("n2 has an ID", func() bool {
		_, err := n2.Identify(ctx)
		return err == nil
	})
	examine("starting")
	n1.start(t, binary)
	await("n2 has joined", func() bool { return n2.running(ctx) == nil })
	n3.start(t, binary)
	await("all are alive", allAlive)
	examine("healthy")

	n2.signal(t, syscall.SIGSTOP)
	n3.signal(t, syscall.SIGSTOP)
	examine("two-paused")
	await("two are down", func() bool { return n1.lists(ctx, 2, history.Down) })
	examine("two-down")
	n2.signal(t, syscall.SIGCONT)
	n3.signal(t, syscall.SIGCONT)
	await("all are alive again", allAlive)

	examine("leaving")
	examine("draining")
	await("n2 is down", func() bool { return n1.lists(ctx, 1, history.Down) })
	examine("drained-and-left")
}
