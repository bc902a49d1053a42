//go:build linux

package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// cycles withholds the processor from the node's named processes, by stopping
// and continuing them. That needs no cgroup, and puts no load on the other nodes.
type cycles struct {
	processes *supervisor

	mu sync.Mutex
	// ends holds, by ID, the function that ends a cycle and says what it did.
	ends map[int]func() wire.Freezes
}

// begin returns when the first freeze has been seen to hold.
func (y *cycles) begin(cycle wire.Cycle) error {
	if cycle.Frozen <= 0 || cycle.Run <= 0 {
		return fmt.Errorf("cannot freeze for %v and run for %v", cycle.Frozen, cycle.Run)
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.ends[cycle.ID] != nil {
		return fmt.Errorf("cycle %d is running already", cycle.ID)
	}
	children, release := y.freeze()
	for _, c := range children {
		if !awaitPause(c) {
			release()
			return fmt.Errorf("process %d does not stop", c.pid)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan wire.Freezes)
	y.ends[cycle.ID] = func() wire.Freezes { cancel(); return <-done }
	go func() {
		var freezes wire.Freezes
		for {
			began := time.Now()
			sleep(ctx, cycle.Frozen)
			for _, c := range children {
				if state, _ := kernelState(c); state == wire.Paused {
					freezes.Count, freezes.Length = freezes.Count+1, freezes.Length+time.Since(began)
					break
				}
			}
			release()
			if sleep(ctx, cycle.Run); ctx.Err() != nil {
				done <- freezes
				return
			}
			children, release = y.freeze()
		}
	}()
	return nil
}

func (y *cycles) freeze() (children []*child, release func()) {
	var releases []func()
	children = y.processes.children()
	for _, c := range children {
		releases = append(releases, y.processes.launcher.brake(c))
	}
	return children, func() {
		for _, release := range releases {
			release()
		}
	}
}

// end does nothing if there is no such cycle.
func (y *cycles) end(id int) (wire.Freezes, error) {
	y.mu.Lock()
	defer y.mu.Unlock()
	end := y.ends[id]
	if end == nil {
		return wire.Freezes{}, nil
	}
	delete(y.ends, id)
	return end(), nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
