package cluster

import (
	"context"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

type (
	// Process describes a program to run on a node.
	Process = wire.Process
	// Exit is the end of a started process.
	Exit = wire.Exit
	// Output is the result of a command, with each stream cut off after 4 MiB.
	Output = wire.Output
	// Signal is a signal's name, such as "SIGKILL".
	Signal = wire.Signal
	// State is what the kernel says of a process.
	State = wire.State
)

// The signals that a process can be sent.
const (
	Kill      = wire.Kill
	Term      = wire.Term
	Interrupt = wire.Interrupt
	Stop      = wire.Stop
	Continue  = wire.Continue
	Quit      = wire.Quit
)

// The states of a process. One that was never started is Gone.
const (
	Running = wire.Running
	Paused  = wire.Paused
	Gone    = wire.Gone
)

// ErrNotRunning is wrapped by the error for a signal to a process that is Gone.
var ErrNotRunning = wire.ErrNotRunning

// Start starts a process in a group of its own. Its output and its exit go to
// the Hooks. When it exits, its descendants are killed, and the exit is reported
// once they are gone. After Term they are left to end by themselves, until Kill.
func (n *Node) Start(ctx context.Context, p Process) error {
	return tell(ctx, n, wire.Start, p)
}

// Signal signals a process and all its descendants. Kill and Stop wait a few
// seconds for their effect, so State can be asked straight away.
func (n *Node) Signal(ctx context.Context, process string, sig Signal) error {
	return tell(ctx, n, wire.Deliver, wire.Delivery{Process: process, Signal: sig})
}

// State asks the node's kernel about a process and all its descendants. It is
// the probe for kill and pause.
func (n *Node) State(ctx context.Context, process string) (State, error) {
	return ask(ctx, n, wire.GetState, process)
}

// Run runs a command to its end, or kills it when ctx ends. A command that
// fails is not an error. The Hooks hear nothing of it.
func (n *Node) Run(ctx context.Context, p Process) (Output, error) {
	return ask(ctx, n, wire.Run, p)
}

// Watch arms a regular expression on the output of all present and future
// processes. After a match it rests for 200 ms in that process, or until it is
// armed again.
func (n *Node) Watch(ctx context.Context, pattern string) error {
	return tell(ctx, n, wire.Watch, pattern)
}
