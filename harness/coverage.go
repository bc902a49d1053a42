package harness

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// coverageTick is how soon after a step or a start a node's coverage begins anew.
const coverageTick = 10 * time.Millisecond

// coverage notes which functions each node calls during a try. A function's trap is gone after
// its first call, so the traps are set again for each step.
type coverage struct {
	// event is the index of the last one that began a span.
	event atomic.Int64
	// steps holds the IDs of the steps that began one. Only observe uses it.
	steps map[int]bool
	// mu guards the try's Spans and Cut.
	mu sync.Mutex
}

func (c *coverage) observe(e history.Event) {
	begins := e.Phase == history.PhaseBoot || e.Phase == history.PhaseFaults || e.Phase == history.PhaseFinal
	if s := e.Step; s != nil && s.Outcome == history.Begin && s.Parent == 0 {
		// Crash points come by the dozen, and setting the traps for each would cost more than it tells.
		begins = c.steps[s.Undoes] || s.Plan > 0 && s.Undoes == 0 && s.Verb != plan.Wait && s.Does() != history.PointArmed
		if c.steps == nil {
			c.steps = map[int]bool{}
		}
		c.steps[s.ID] = begins
	}
	if begins {
		c.event.Store(int64(e.Index))
	}
}

// cover records a node's spans until ctx ends. A server that cannot be traced has none, which is no error.
func (r *run) cover(ctx context.Context, node string) {
	var (
		agent = r.nemesis.Agent(node)
		open  try.Span
		// id names the open span's coverage. It counts down, since steps use their own IDs for theirs.
		id, boot int
	)
	end := func(id int, span try.Span) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		span.Functions, _ = agent.EndCoverage(ctx, id) // a lost agent ends the run by itself
		if len(span.Functions) > 0 {
			r.coverage.mu.Lock()
			defer r.coverage.mu.Unlock()
			r.try.Spans = append(r.try.Spans, span)
		}
	}
	for pause.For(ctx, coverageTick) == nil {
		who, _, running := r.nemesis.Running(node)
		next := try.Span{Node: node, Event: int(r.coverage.event.Load())}
		if !running || who.Boot == boot && next.Event == open.Event {
			continue
		}
		next.Restarted = boot > 0 && who.Boot != boot
		// The next span begins before the last one ends, so that no call is missed.
		_, err := agent.BeginCoverage(ctx, cluster.Coverage{ID: id - 1, Process: r.mainProcess(node)})
		if errors.Is(err, cluster.ErrNotRunning) {
			continue
		}
		if err != nil && ctx.Err() == nil {
			r.logger.Info("no coverage", zap.String("node", node), zap.Error(err))
		}
		end(id, open)
		id, boot, open = id-1, who.Boot, next
	}
	if boot > 0 {
		end(id, open)
	}
}

// mainProcess names the node's process that runs the server under test, or else its last one,
// which the others are started for.
func (r *run) mainProcess(node string) (name string) {
	setup, _ := r.nemesis.LastSetup(node)
	for _, p := range setup.Processes {
		name = p.Name
		if name == r.main().Name || slices.Index(r.system.Processes, name) == 0 {
			break
		}
	}
	return name
}

// traceTry starts what a try has asked of the tracer.
func (r *run) traceTry(ctx context.Context, watchers *sync.WaitGroup, programs *programs) {
	list := func(node string) []string {
		agent := r.nemesis.Agent(node)
		functions, _ := agent.Points(ctx, programs.path(agent, r.main().Name, r.scenario.Version)) // none if it cannot be traced
		return functions
	}
	if r.try.List {
		r.try.Functions = list(r.layout.Slots[0].Name)
	}
	for _, slot := range r.layout.Slots {
		switch {
		case r.try.Trace:
			watchers.Go(func() { r.cover(ctx, slot.Name) })
		case len(r.layout.Points) > 0 && slot.Kind != "":
			// The agent reads the program's symbols while the cluster forms, and not at the first crash point.
			watchers.Go(func() { list(slot.Name) })
		}
	}
}
