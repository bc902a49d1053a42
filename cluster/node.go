package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// leaveTimeout bounds how long Close waits for an agent to stop its processes.
const leaveTimeout = 10 * time.Second

// Hooks receive what an agent reports. They are called in order, from one
// goroutine per node, and any may be nil. A slow hook slows the node's output,
// and no hook may call Close.
type Hooks struct {
	// Log gets each line of a process's standard output and error, without its
	// newline. Lines over 64 KiB come in pieces. The hook may keep the slice.
	Log func(process string, line []byte)
	// Match follows the Log of a line that matches a pattern given to Watch.
	Match func(process, pattern, line string)
	// Exit follows a process's last line. Exits that Close causes are not reported.
	Exit func(Exit)
	// Stall reports that the agent was not scheduled for 250 ms or more, until now.
	Stall func(time.Duration)
	// Lost is the last call if the stream ends without Close.
	Lost func(error)
}

// Node is the controller's handle on an agent. It is safe for concurrent use.
type Node struct {
	// Name, Dir and ProgramDir are those of the Slot. Processes start in Dir.
	Name, Dir, ProgramDir string

	stream    *stream
	session   *yamux.Session
	addr      atomic.Pointer[netip.Addr]
	closing   atomic.Bool
	closeOnce sync.Once
	hooksDone chan struct{}

	// links is held while the node's address or rules change or are confirmed.
	links sync.Mutex
	rules []Rule
	// ports holds every port that a rule has named, so that heals are probed too.
	ports []uint16
}

// Connect greets the agent of a slot and takes over its stream, which it closes
// on failure. With keep, the agent's processes and faults outlive the stream.
func Connect(ctx context.Context, slot Slot, keep bool, hooks Hooks) (*Node, error) {
	stream := &stream{ReadWriteCloser: slot.Stream}
	session, err := wire.Client(stream)
	if err != nil {
		return nil, errors.Join(err, slot.Stream.Close())
	}
	n := &Node{
		Name: slot.Name, Dir: slot.Dir, ProgramDir: slot.ProgramDir,
		stream: stream, session: session, hooksDone: make(chan struct{}),
	}
	n.addr.Store(&slot.Addr)
	events, err := upgrade(ctx, n, wire.Greet, wire.Hello{
		Number: wire.Number, Version: Version(),
		Name: slot.Name, Addr: slot.Addr, Dir: slot.Dir, ProgramDir: slot.ProgramDir, Keep: keep,
	})
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	go n.listen(events, hooks)
	return n, nil
}

func (n *Node) listen(events *wire.Conn, hooks Hooks) {
	defer close(n.hooksDone)
	for {
		event, err := wire.Receive[wire.Event](events)
		switch {
		case err != nil:
			// The events end before the stream only if the agent ends them.
			stopped := errors.Is(err, io.EOF) && !n.session.IsClosed()
			_ = n.session.Close()
			err = n.stream.ending()
			if stopped {
				err = errStopped
			}
			if !n.closing.Load() && hooks.Lost != nil {
				hooks.Lost(fmt.Errorf("%s: %w", n.Name, err))
			}
			return
		case event.Log != nil && hooks.Log != nil:
			hooks.Log(event.Log.Process, event.Log.Text)
		case event.Match != nil && hooks.Match != nil:
			hooks.Match(event.Match.Process, event.Match.Pattern, event.Match.Line)
		case event.Exit != nil && hooks.Exit != nil:
			hooks.Exit(*event.Exit)
		case event.Stall > 0 && hooks.Stall != nil:
			hooks.Stall(event.Stall)
		}
	}
}

// Close ends the stream. Unless the node is kept, its faults are undone and its
// processes killed first, and their remaining output is delivered. No hook is
// called after Close returns. It may be called twice, and on a lost node.
func (n *Node) Close() error {
	var err error
	n.closeOnce.Do(func() {
		n.closing.Store(true)
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		// The agent may be gone before its reply is out. The end of its events is the answer.
		_ = tell(ctx, n, wire.Leave, wire.None{})
		select {
		case <-n.hooksDone:
		case <-ctx.Done():
			err = fmt.Errorf("%s: the agent did not finish within %v", n.Name, leaveTimeout)
		}
		_ = n.session.Close()
		<-n.hooksDone
	})
	return err
}
