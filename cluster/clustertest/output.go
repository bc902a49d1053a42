//go:build linux

package clustertest

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

func testOutput(t *testing.T, runtime cluster.Runtime) {
	network := create(t, runtime, 2)
	n, ctx := connect(t, network.Slots()[0], false), t.Context()

	t.Run("every line comes in order, before the exit", func(t *testing.T) {
		const total = 20000
		must(t, n.Start(ctx, puppet("counter", "count", strconv.Itoa(total))))
		n.awaitExit(t, "counter")
		lines := n.lines("counter")
		equal(t, "the place of the exit", slices.Index(lines, exitMark), total)
		for i, line := range lines[:len(lines)-1] {
			if line != fmt.Sprint("line ", i) {
				t.Fatalf("line %d is %q", i, line)
			}
		}
	})

	t.Run("both streams, empty lines and a last line with no newline", func(t *testing.T) {
		must(t, n.Start(ctx, puppet("mixed", "exit", "0", "out\n\n", "err\xff")))
		n.awaitExit(t, "mixed")
		equal(t, "lines", strings.Join(n.lines("mixed"), "|"), "out||err\xff|"+exitMark)
	})

	t.Run("a huge line comes in pieces", func(t *testing.T) {
		must(t, n.Start(ctx, puppet("blob", "blob", "3")))
		n.awaitExit(t, "blob")
		pieces := n.lines("blob")
		equal(t, "the first piece", len(pieces[0]), 64<<10)
		equal(t, "bytes", len(strings.Join(pieces, "")), 3<<20+len(exitMark))
	})

	t.Run("a pattern is matched in present and future processes", func(t *testing.T) {
		n.startServer(t)
		must(t, n.Watch(ctx, "^datagram|needle"))
		receipt := wantUDP(t, n, n.at(mainPort), answered)
		n.awaitLine(t, "server", matchMark+" ^datagram|needle "+receipt)

		must(t, n.Start(ctx, puppet("later", "exit", "0", "hay\na needle\n", "")))
		n.awaitExit(t, "later")
		equal(t, "lines", strings.Join(n.lines("later"), ","), "hay,a needle,<match> ^datagram|needle a needle,<exit>")
		wantError(t, n.Watch(ctx, "("), "missing closing )")
	})

	t.Run("matches are rationed", func(t *testing.T) {
		must(t, n.Watch(ctx, "^line"))
		began := time.Now()
		must(t, n.Start(ctx, puppet("repeater", "count", "5000")))
		n.awaitExit(t, "repeater")
		most := 1 + int(5*time.Since(began).Seconds())
		if matches := len(n.lines("repeater")) - 5001; matches < 1 || matches > most {
			t.Errorf("got %d matches, want 1 to %d", matches, most)
		}
	})

	t.Run("a flood that nobody reads holds up no request", func(t *testing.T) {
		flooded, release := make(chan struct{}), make(chan struct{})
		stuck := sync.OnceFunc(func() {
			close(flooded)
			<-release
		})
		slow, err := cluster.Connect(ctx, network.Slots()[1], false, cluster.Hooks{Log: func(string, []byte) { stuck() }})
		must(t, err)
		defer discard(slow)
		defer close(release)
		must(t, slow.Start(ctx, puppet("flood", "flood")))
		<-flooded
		// Once the queues are full the agent stops reading, and so stops growing.
		var before string
		eventually(t, "the flood is held back", func() bool {
			time.Sleep(moment)
			now := bytesWritten(t, slow, "flood")
			defer func() { before = now }()
			return now == before
		})
		must(t, slow.Signal(ctx, "flood", cluster.Kill))
		state, err := slow.State(ctx, "flood")
		must(t, err)
		equal(t, "state", state, cluster.Gone)
	})
}

// bytesWritten returns the kernel's count for the one puppet that plays a role on a new node.
func bytesWritten(t *testing.T, n *cluster.Node, role string) string {
	t.Helper()
	// A node has its own pids, and only the agent's threads come before it.
	for pid := 2; pid < 200; pid++ {
		dir := "/proc/" + strconv.Itoa(pid)
		if cmdline, _ := n.ReadFile(t.Context(), dir+"/cmdline"); !strings.HasSuffix(string(cmdline), "\x00"+role+"\x00") {
			continue
		}
		counts, err := n.ReadFile(t.Context(), dir+"/io")
		if errors.Is(err, fs.ErrNotExist) {
			t.Skip("this kernel does not count what a process writes")
		}
		must(t, err)
		return strings.Split(string(counts), "\n")[1]
	}
	t.Fatalf("no process plays %s", role)
	return ""
}
