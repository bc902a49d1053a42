package cluster

import (
	"context"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

type (
	// Breakpoint holds the one goroutine or thread that reaches a point in a server's program.
	Breakpoint = wire.Breakpoint
	// Stage is how far a Breakpoint has come.
	Stage = wire.Stage
	// Progress is what has become of a Breakpoint.
	Progress = wire.Progress
	// Coverage notes which of a server's own functions are called.
	Coverage = wire.Coverage
)

// The stages of a Breakpoint. One that is never reached goes from Armed to Over.
const (
	Armed   = wire.Armed
	Holding = wire.Holding
	Over    = wire.Over
)

var (
	// ErrUnknownPoint is wrapped by the error for a name that fits no place in a
	// server's program, or several. The error's text gives the nearest names.
	ErrUnknownPoint = wire.ErrUnknownPoint
	// ErrUntraceable is wrapped by the error for a node or a program that cannot take breakpoints.
	ErrUntraceable = wire.ErrUntraceable
)

// Arm sets a breakpoint, and returns the full name of its point once that is in
// place. It lasts for one life of the server, and must be disarmed in any case.
// The error wraps ErrNotRunning if the server is down, unless NextStart is set.
func (n *Node) Arm(ctx context.Context, b Breakpoint) (string, error) {
	return ask(ctx, n, wire.Arm, b)
}

// AwaitStage returns once the breakpoint with an ID is at a stage, or past it.
func (n *Node) AwaitStage(ctx context.Context, id int, stage Stage) (Progress, error) {
	return ask(ctx, n, wire.AwaitStage, wire.Milestone{ID: id, Stage: stage})
}

// Disarm takes the breakpoint with an ID away, if there is one. It cuts a hold
// short, and then does not kill. A kill that has begun is waited for.
func (n *Node) Disarm(ctx context.Context, id int) (Progress, error) {
	return ask(ctx, n, wire.Disarm, id)
}

// BeginCoverage starts to note which of a running server's own functions are
// called, and returns how many it watches. It lasts for one life of the server.
func (n *Node) BeginCoverage(ctx context.Context, c Coverage) (int, error) {
	return ask(ctx, n, wire.BeginCoverage, c)
}

// EndCoverage ends the coverage with an ID, if there is one, and returns the
// sorted full names of the functions that were called.
func (n *Node) EndCoverage(ctx context.Context, id int) ([]string, error) {
	return ask(ctx, n, wire.EndCoverage, id)
}

// Points returns the sorted full names of a program's own functions. The program
// is found as a Process's Path is, and need not be running.
func (n *Node) Points(ctx context.Context, program string) ([]string, error) {
	return ask(ctx, n, wire.ListPoints, program)
}
