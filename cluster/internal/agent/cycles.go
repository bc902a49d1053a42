//go:build linux

package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// cycles withholds the processor from the node's named processes, by stopping
// and continuing them. That needs no cgroup, and puts no load on the other nodes.
type cycles struct {
	reaper *reaper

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
	began := time.Now()
	stopped, release, err := y.freeze(cycle.Process, effectTimeout)
	if err != nil {
		release()
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan wire.Freezes)
	y.ends[cycle.ID] = func() wire.Freezes { cancel(); return <-done }
	go func() {
		var freezes wire.Freezes
		for {
			sleep(ctx, cycle.Frozen-time.Since(began))
			if stopped {
				freezes.Count, freezes.Length = freezes.Count+1, freezes.Length+time.Since(began)
			}
			release()
			sleep(ctx, cycle.Run)
			if ctx.Err() != nil {
				done <- freezes
				return
			}
			began = time.Now()
			// A freeze that does not take hold in its time is not counted.
			stopped, release, _ = y.freeze(cycle.Process, min(cycle.Frozen, effectTimeout))
		}
	}()
	return nil
}

// freeze brakes the server with a name, or all if that is empty. It reports
// whether there was one, and every process of theirs was seen to stop.
func (y *cycles) freeze(server string, timeout time.Duration) (stopped bool, release func(), err error) {
	children := slices.DeleteFunc(y.reaper.living(), func(c *child) bool { return c.server == "" || server != "" && c.server != server })
	var releases []func()
	for _, c := range children {
		releases = append(releases, y.reaper.brake(c))
	}
	release = func() {
		for _, release := range releases {
			release()
		}
	}
	deadline := time.Now().Add(timeout)
	for _, c := range children {
		if _, err := y.reaper.awaitStop(c, time.Until(deadline)); err != nil {
			return false, release, fmt.Errorf("freeze %s: %w", c.server, err)
		}
	}
	return len(children) > 0, release, nil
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
