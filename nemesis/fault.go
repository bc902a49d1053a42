package nemesis

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// Fault is a fault of your own. It is a verb that takes nodes, as "kill" does,
// so scenarios can name it and random plans can draw it. For one that has arguments
// or may make a server exit, use [Verb].
type Fault struct {
	// Verb is in lower case, and is none of the built-in ones.
	Verb string
	Doc  string
	// Apply breaks one node, and returns nil once it has seen the effect. An
	// error ends the run as an error, unless it wraps ErrNotApplied.
	Apply func(context.Context, Victim) error
	// Undo reverses Apply, when the step's time is up or at the final heal. It is
	// nil for a fault that leaves nothing to reverse.
	Undo func(context.Context, Victim) error

	// full is set by [Verb.Fault], in place of Apply and Undo.
	full *plan.Kind
}

// ErrNotApplied means that a fault changed nothing because of the state of the system under
// test, and not because of a failure. The step is then recorded as skipped.
var ErrNotApplied = errors.New("the fault was not applied")

// Victim is the node that a fault acts on.
type Victim struct {
	Identity history.Identity
	// Node is the agent, which runs commands, sends signals and edits files.
	Node    *cluster.Node
	DataDir string
	// Conn is a connection to the server that link faults do not affect. It is nil if the server is down.
	Conn systems.Conn
}

func (f Fault) kind() plan.Kind {
	if f.full != nil {
		return *f.full
	}
	return Verb[struct{}]{Name: f.Verb, Doc: f.Doc, Apply: withoutArgs(f.Apply), Undo: withoutArgs(f.Undo)}.kind()
}

func withoutArgs(act func(context.Context, Victim) error) func(context.Context, Victim, struct{}) (string, error) {
	if act == nil {
		return nil
	}
	return func(ctx context.Context, v Victim, _ struct{}) (string, error) { return "", act(ctx, v) }
}
