package harness

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/internal/text"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
)

// longestRaw keeps the answers of a large cluster from filling the history.
const longestRaw = 16 << 10

// watchNodes asks every running node for its own view of each layer, and sends
// a request through it. Each question has its own loop, so that one that hangs
// delays no other.
func (r *run) watchNodes(ctx context.Context, watchers *sync.WaitGroup) {
	for _, node := range r.layout.Names() {
		for _, layer := range r.adapter.Rules().Layers {
			watchers.Go(func() { r.poll(ctx, node, layer.Observers, r.viewOf(node, layer.Name)) })
		}
		watchers.Go(func() { r.poll(ctx, node, nil, r.serveOf(node)) })
	}
}

// question asks a node something, and returns the event that records the answer.
type question func(context.Context, systems.Conn) history.Event

func (r *run) poll(ctx context.Context, node string, kinds []string, ask question) {
	interval := r.adapter.Rules().Poll
	for {
		wait := interval / 5
		if id, conn, ok := r.nemesis.Running(node); ok && (len(kinds) == 0 || slices.Contains(kinds, id.Kind)) {
			bounded, cancel := context.WithTimeout(ctx, r.system.Pace.Request)
			answer := ask(bounded, conn)
			cancel()
			// An answer that the node's exit or the run's end cut short says nothing.
			if now, _, ok := r.nemesis.Running(node); ok && now.Boot == id.Boot && ctx.Err() == nil {
				r.log.Append(answer)
			}
			wait = interval
		}
		if pause.For(ctx, wait) != nil {
			return
		}
	}
}

func (r *run) viewOf(node, layer string) question {
	var last history.View
	return func(ctx context.Context, conn systems.Conn) history.Event {
		began := r.log.Now()
		view, err := conn.View(ctx, layer)
		if err != nil {
			view = history.View{Error: err.Error()}
		}
		view.Observer, view.Layer, view.Began = node, layer, began
		slices.SortStableFunc(view.Members, func(a, b history.Member) int {
			return strings.Compare(a.Name+"\x00"+a.ID, b.Name+"\x00"+b.ID)
		})
		if slices.Equal(view.Members, last.Members) && view.Leader == last.Leader && view.Error == last.Error {
			view.Raw = ""
		}
		view.Raw = text.Shorten(view.Raw, longestRaw)
		last = view
		return history.Event{View: &view}
	}
}

func (r *run) serveOf(node string) question {
	return func(ctx context.Context, conn systems.Conn) history.Event {
		serve := &history.Serve{Node: node, Began: r.log.Now()}
		if err := conn.Serve(ctx); err != nil {
			serve.Error = err.Error()
		}
		serve.OK = serve.Error == ""
		return history.Event{Serve: serve}
	}
}

const (
	clockTick = 100 * time.Millisecond
	// leastStall is what the agents report too.
	leastStall = 250 * time.Millisecond
)

// watchClock records when the controller was not scheduled, reports progress,
// and ends a run whose history can no longer be written.
func (r *run) watchClock(ctx context.Context, abort func(error)) {
	for last := time.Now(); pause.For(ctx, clockTick) == nil; {
		now := time.Now()
		if late := now.Sub(last) - clockTick; late >= leastStall {
			r.log.Append(history.Event{Stall: &history.Stall{Length: late}})
		}
		last = now
		if err := r.log.Err(); err != nil {
			abort(err)
		}
		r.report(r.log.Now(), "")
	}
}
