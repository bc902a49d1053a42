//go:build linux

package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
)

// closeTimeout is reached only if a process is stuck in the kernel.
const closeTimeout = 30 * time.Second

type network struct {
	hub   *hub
	slots []cluster.Slot
	keep  bool
	// turn is held during a request to the hub.
	turn chan struct{}
	// open ends when Close is called.
	open context.Context
	shut context.CancelFunc
	once sync.Once
}

func (runtime) Create(ctx context.Context, spec cluster.Spec) (cluster.Network, error) {
	layout, err := layOut(spec)
	if err != nil {
		return nil, err
	}
	n := &network{keep: spec.Keep, turn: make(chan struct{}, 1)}
	if err := n.build(ctx, spec, layout); err != nil {
		n.closeStreams()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, advise(err)
	}
	n.open, n.shut = context.WithCancel(context.Background())
	return n, nil
}

func (n *network) build(ctx context.Context, spec cluster.Spec, layout sandbox.Layout) (err error) {
	var streams []*os.File
	for _, node := range layout.Nodes {
		ours, theirs, err := sandbox.Pair(unix.SOCK_STREAM)
		if err != nil {
			return err
		}
		defer discard(theirs)
		streams = append(streams, theirs)
		n.slots = append(n.slots, cluster.Slot{
			Name: node.Name, Addr: node.Addr, Stream: stream{ours}, Dir: sandbox.NodeDir, ProgramDir: sandbox.ProgramDir,
		})
	}
	n.hub, err = startHub(spec, streams)
	if err != nil {
		return err
	}
	if err := n.hub.control.Build(ctx, layout); err != nil {
		_ = n.hub.kill(context.WithoutCancel(ctx))
		if output := n.hub.output.String(); output != "" {
			return fmt.Errorf("set up the nodes: %w; they said: %s", err, output)
		}
		return fmt.Errorf("set up the nodes: %w", err)
	}
	return nil
}

func (n *network) Slots() []cluster.Slot { return slices.Clone(n.slots) }

func (n *network) Addresses() cluster.Addresses { return addresses() }

// Close finishes even if ctx has ended, as it has after an interrupt.
func (n *network) Close(ctx context.Context) (err error) {
	n.once.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
		n.shut()
		n.turn <- struct{}{}
		defer n.closeStreams()
		if n.keep {
			err = n.hub.control.Release(ctx)
		} else {
			err = n.hub.kill(ctx)
		}
	})
	return err
}

func (n *network) closeStreams() {
	for _, slot := range n.slots {
		discard(slot.Stream)
	}
}

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }
