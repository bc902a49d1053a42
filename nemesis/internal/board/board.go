// Package board holds the latest of what the history says, for steps that wait on
// it or aim by it.
package board

import (
	"sync"
	"time"

	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/stall"
)

// Board is safe for concurrent use. Its size does not grow with the length of the load.
type Board struct {
	mu      sync.Mutex
	monitor *membership.Monitor
	views   map[viewKey]history.View
	heard   map[string]bool
	serving map[string]bool
	// served is each node's latest stretch of successful requests in this boot.
	served  map[string]stall.Span
	matches map[matchKey]time.Duration
	reached map[Progress]bool
	faulted bool
	// trouble is the monitor's answer since the last event, if it has been asked.
	// Waits ask fifty times a second, and in a large cluster it is costly.
	trouble *string
}

type viewKey struct{ observer, layer string }

type matchKey struct{ node, pattern string }

// Progress is a moment of a plan's step: the beginning or the end of the step,
// or of one of its small steps.
type Progress struct {
	Position int
	Part     string
	Ended    bool
}

// New returns an empty board.
func New(rules history.Rules) *Board {
	return &Board{
		monitor: membership.NewMonitor(rules),
		views:   map[viewKey]history.View{},
		heard:   map[string]bool{},
		serving: map[string]bool{},
		served:  map[string]stall.Span{},
		matches: map[matchKey]time.Duration{},
		reached: map[Progress]bool{},
	}
}

// Observe takes the next event of the history.
func (b *Board) Observe(e history.Event) {
	if e.Op != nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.monitor.Observe(e)
	b.trouble = nil
	switch {
	case e.View != nil:
		b.views[viewKey{e.View.Observer, e.View.Layer}] = *e.View
		b.heard[e.View.Observer] = b.heard[e.View.Observer] || e.View.Error == ""
	case e.Serve != nil:
		b.serve(e)
	case e.Exit != nil:
		delete(b.serving, e.Exit.Node)
		delete(b.served, e.Exit.Node)
		for key := range b.views {
			if key.observer == e.Exit.Node {
				delete(b.views, key)
			}
		}
	case e.Match != nil:
		b.matches[matchKey{e.Match.Node, e.Match.Pattern}] = e.Time
	case e.Step != nil:
		b.step(e.Step)
	}
}

func (b *Board) serve(e history.Event) {
	node, ok := e.Serve.Node, e.Serve.Error == ""
	switch {
	case ok && b.serving[node]:
		b.served[node] = stall.Span{From: b.served[node].From, To: e.Time}
	case ok:
		b.served[node] = stall.Span{From: e.Serve.Began, To: e.Time}
	}
	b.serving[node] = ok
}

func (b *Board) step(s *history.Step) {
	b.faulted = b.faulted || s.Fault && s.Outcome == history.Begin
	switch {
	case s.Plan == 0:
	case s.Parent != 0 && (s.Outcome == history.Begin || s.Outcome == history.OK):
		b.reached[Progress{s.Plan, s.Verb, s.Outcome == history.OK}] = true
	case s.Parent == 0 && s.Outcome == history.Begin:
		b.reached[Progress{Position: s.Plan}] = true
	}
}

// Trouble returns "" if every node that should be up serves and agrees with
// the roster, and otherwise what is wrong.
func (b *Board) Trouble() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.trouble == nil {
		b.trouble = new(b.monitor.Trouble())
	}
	return *b.trouble
}

// Settled reports whether the window after the heal is over.
func (b *Board) Settled(now time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.monitor.Settled(now)
}

// MustServe lists the running nodes that a settled cluster must serve through.
func (b *Board) MustServe() []history.Identity {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.monitor.MustServe()
}

// Describes reports whether a listed member is the node, exactly as the checkers decide it.
func (b *Board) Describes(layer string, listed history.Member, id history.Identity) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.monitor.Describes(layer, listed, id)
}

// Leads reports whether a view names the node as its leader.
func (b *Board) Leads(v history.View, id history.Identity) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.monitor.Leads(v, id)
}

// ServedFor is how much of the node's latest stretch of service came after a time.
func (b *Board) ServedFor(node string, since time.Duration) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return stall.Span{From: max(since, b.served[node].From), To: b.served[node].To}.Length()
}

// Finish notes that a plan's step is over, its "for" included.
func (b *Board) Finish(position int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reached[Progress{Position: position, Ended: true}] = true
}

// Reached reports whether the plan has got so far.
func (b *Board) Reached(p Progress) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reached[p]
}

// View returns a node's last answer in this boot, if that was not an error.
func (b *Board) View(observer, layer string) (history.View, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	v, ok := b.views[viewKey{observer, layer}]
	return v, ok && v.Error == ""
}

// Serves reports whether the node's latest request succeeded.
func (b *Board) Serves(node string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.serving[node]
}

// HeardFrom reports whether the node has ever given a view.
func (b *Board) HeardFrom(node string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.heard[node]
}

// Faulted reports whether any fault has begun.
func (b *Board) Faulted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.faulted
}

// Matched reports whether the node has logged a matching line since a time.
func (b *Board) Matched(node, pattern string, since time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, ok := b.matches[matchKey{node, pattern}]
	return ok && at >= since
}
