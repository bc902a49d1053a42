// Package try lets a guided campaign ask the harness for a try: a run that looks for a
// violation as cheaply as it can, and notes what the servers did meanwhile.
//
// A try ends at the first certain violation that is news. Otherwise it ends with the final reads as soon as
// the healed cluster is in order, with no window and no final join. So it can never pass, and
// what it finds is only a reason for an ordinary run.
//
// The request travels in the run's context, as an httptrace does, so that it passes through any
// campaign's Runner and adds nothing to the harness's API.
package try

import (
	"context"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
)

// Try holds what is asked of one run, and what the run noted. The notes may be read once it has ended.
type Try struct {
	// Ends says whether the findings so far are worth ending the run for. It must be set.
	Ends func([]checkers.Finding) bool
	// Familiar lists the fingerprints of confirmed bugs. A cluster that is stuck in the way of
	// one of them is not given the rest of its deadline.
	Familiar []string
	// Harmless lists those of them that leave the cluster whole, so that the try goes on to its end.
	Harmless []string
	// Hasty cuts the clients' last requests short. Some wait for the server's timers, and could take as long as the rest of the try.
	Hasty bool
	// Trace asks for Spans, and List for Functions.
	Trace, List bool

	// Spans are empty if the servers cannot be traced.
	Spans []Span
	// Functions lists all of the main program's own functions.
	Functions []string
	// Lines lists the kinds of line that the servers logged.
	Lines []string
	// Cut is when the run was ended early, on its own clock, or 0. That cancels requests, which the
	// plan would not have done. So an ordinary run cannot confirm what a server makes of it.
	Cut time.Duration
	// Foreseen is the familiar fingerprint for which the run was ended, if it was.
	Foreseen string
}

// Hinders reports whether a finding may hide others.
func (t *Try) Hinders(f checkers.Finding) bool { return !slices.Contains(t.Harmless, f.ID()) }

// Span holds the functions that one node called from one event of the history to the next that begins a span.
type Span struct {
	Node string
	// Event is the index of that event: the beginning of a phase, of a plan's step or of a heal.
	Event int
	// Restarted means that the node's server was started again after that event.
	Restarted bool
	Functions []string
}

type key struct{}

// With returns a context that makes a run a try.
func With(ctx context.Context, t *Try) context.Context { return context.WithValue(ctx, key{}, t) }

// From returns nil for an ordinary run.
func From(ctx context.Context) *Try {
	t, _ := ctx.Value(key{}).(*Try)
	return t
}
