//go:build linux

package clustertest

import (
	"errors"
	"io"
	goruntime "runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

func testEnding(t *testing.T, runtime cluster.Runtime) {
	network := create(t, runtime, 4)
	slots, ctx := network.Slots(), t.Context()
	// dies returns a check that the server on a node stops answering.
	dies := func(t *testing.T, n *node) func() {
		t.Helper()
		n.startServer(t)
		conn, err := network.Dial(ctx, n.at(mainPort))
		must(t, err)
		must(t, roundTrip(conn, patience))
		return func() {
			t.Helper()
			defer discard(conn)
			// Only a dead server hangs up: a paused one would be silent.
			must(t, conn.SetDeadline(time.Now().Add(patience)))
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) && outcomeOf(err) != broken {
				t.Errorf("the server has not hung up: %v", err)
			}
		}
	}

	t.Run("Close stops the servers quietly", func(t *testing.T) {
		n := connect(t, slots[0], false)
		dead := dies(t, n)
		must(t, n.Close())
		dead()
		must(t, n.loss())
		equal(t, "an exit was reported", slices.Contains(n.lines("server"), exitMark), false)
		_, err := n.State(ctx, "server")
		wantError(t, err, "has ended")
	})

	t.Run("the end of the stream stops even a paused server", func(t *testing.T) {
		n := connect(t, slots[1], false)
		dead := dies(t, n)
		must(t, n.Signal(ctx, "server", cluster.Stop))
		discard(slots[1].Stream)
		dead()
		eventually(t, "the loss is reported", func() bool { return n.loss() != nil })
	})

	t.Run("a kept node keeps its servers and faults, and drains their output", func(t *testing.T) {
		n, peer := connect(t, slots[2], true), connect(t, slots[3], false)
		n.startServer(t)
		n.startReady(t, puppet("talker", "talk", strconv.Itoa(closedPort)))
		n.setRules(t, cluster.Rule{From: peer.Addr(), Action: cluster.Reset})
		if goruntime.GOARCH == "amd64" {
			// A breakpoint is not kept. This one would kill the server at its next connection.
			_, err := n.Arm(ctx, cluster.Breakpoint{ID: 1, Process: "server", Point: "clustertest.echo", Kill: true})
			must(t, err)
		}
		must(t, n.Close())
		wantTCP(t, network, n.at(closedPort), answered)
		wantTCP(t, network, n.at(mainPort), answered)
		wantTCP(t, peer, n.at(mainPort), refused)
	})
}
