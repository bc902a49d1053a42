package verbs_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
)

// A running fake server calls each of liveFunctions once in a callPeriod, and deadFunction never.
// Before it has clients, it calls only the first.
var liveFunctions = []string{"fake/store.Apply", "fake/store.Commit", "fake/wal.Save"}

const (
	deadFunction = "fake/store.Defragment"
	callPeriod   = 10 * time.Millisecond
)

// fakeBreakpoint stands in for the agent's tracer.
type fakeBreakpoint struct {
	cluster.Progress
	disarm context.CancelFunc
	done   chan struct{}
}

func (a *fakeAgent) Arm(_ context.Context, b cluster.Breakpoint) (string, error) {
	all := append([]string{deadFunction}, liveFunctions...)
	i := slices.IndexFunc(all, func(name string) bool { return strings.HasSuffix(name, b.Point) })
	if i < 0 {
		return "", cluster.ErrUnknownPoint
	}
	ctx, disarm := context.WithCancel(context.Background())
	armed := &fakeBreakpoint{cluster.Progress{Point: all[i]}, disarm, make(chan struct{})}
	a.breakpoints.Store(b.ID, armed)
	go func() {
		defer close(armed.done)
		a.trace(ctx, b, armed)
		defer a.lock()()
		armed.Stage = cluster.Over
	}()
	return all[i], a.mark(fmt.Sprint("breakpoint ", b.ID), true)
}

func (a *fakeAgent) trace(ctx context.Context, b cluster.Breakpoint, armed *fakeBreakpoint) {
	for !armed.Reached {
		if pause.For(ctx, callPeriod) != nil {
			return
		}
		a.mu.Lock()
		if a.states[b.Process] == cluster.Running && armed.Point != deadFunction {
			armed.Hits++
		}
		if armed.Hits == max(1, b.Nth) {
			armed.Stage, armed.Reached, armed.Held = cluster.Holding, true, b.Hold
		}
		a.mu.Unlock()
	}
	if pause.For(ctx, b.Hold) != nil || !b.Kill {
		return
	}
	gone := a.exit(cluster.Exit{Process: b.Process, Code: -1, Signal: string(cluster.Kill), Breakpoint: b.ID})
	defer a.lock()()
	armed.Killed = gone == nil
}

func (a *fakeAgent) AwaitStage(ctx context.Context, id int, stage cluster.Stage) (progress cluster.Progress, err error) {
	armed, _ := a.breakpoints.Load(id)
	for ; err == nil; err = pause.For(ctx, callPeriod) {
		a.mu.Lock()
		progress = armed.(*fakeBreakpoint).Progress
		a.mu.Unlock()
		if progress.Stage >= stage {
			break
		}
	}
	return progress, err
}

func (a *fakeAgent) Disarm(_ context.Context, id int) (cluster.Progress, error) {
	value, found := a.breakpoints.LoadAndDelete(id)
	if !found {
		return cluster.Progress{}, nil
	}
	armed := value.(*fakeBreakpoint)
	armed.disarm()
	<-armed.done
	return armed.Progress, a.mark(fmt.Sprint("breakpoint ", id), false)
}

func (a *fakeAgent) BeginCoverage(ctx context.Context, c cluster.Coverage) (int, error) {
	if state, _ := a.State(ctx, c.Process); state == cluster.Gone {
		return 0, cluster.ErrNotRunning
	}
	return len(liveFunctions) + 1, a.mark(fmt.Sprint("coverage ", c.ID), true)
}

func (a *fakeAgent) EndCoverage(_ context.Context, id int) ([]string, error) {
	live := liveFunctions
	if !a.loaded.Load() {
		live = live[:1]
	}
	return live, a.mark(fmt.Sprint("coverage ", id), false)
}
