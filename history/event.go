// Package history is the record of a run: one append-only log of what clients,
// the nemesis and the observer did and saw, on the controller's monotonic clock.
//
// Checking is a pure function of a History, so everything that a checker needs
// is in the header or in an event.
package history

import "time"

// Format is the version of the log that this package writes.
const Format = 1

// Event is one line of the log. Exactly one of its pointers is set.
type Event struct {
	// Index is the event's position, from 0. Findings cite it as evidence.
	Index int `json:"-"`
	// Time counts from Header.Started and never runs backwards.
	Time time.Duration `json:"t"`

	Op       *Op       `json:"op,omitempty"`
	Step     *Step     `json:"step,omitempty"`
	Identity *Identity `json:"identity,omitempty"`
	Exit     *Exit     `json:"exit,omitempty"`
	View     *View     `json:"view,omitempty"`
	Serve    *Serve    `json:"serve,omitempty"`
	Replica  *Replica  `json:"replica,omitempty"`
	Match    *Match    `json:"match,omitempty"`
	Stall    *Stall    `json:"stall,omitempty"`
	Phase    Phase     `json:"phase,omitempty"`
	End      *End      `json:"end,omitempty"`
}

// Outcome says how an operation or a step ended. Each is logged twice: once
// with Begin, and once with what came of it.
type Outcome string

// The outcomes.
const (
	Begin   Outcome = "begin"
	OK      Outcome = "ok"
	Fail    Outcome = "fail"    // certainly did not happen
	Unknown Outcome = "unknown" // may have happened, may still happen
	Skipped Outcome = "skipped" // a step that found no target, or whose trigger never came
)

// Phase marks the start of a part of a run.
type Phase string

// The phases, in order.
const (
	// PhaseBoot starts the first nodes.
	PhaseBoot Phase = "boot"
	// PhaseFaults runs the plan's steps under load.
	PhaseFaults Phase = "faults"
	// PhaseHeal undoes every fault and starts every member that is down.
	PhaseHeal Phase = "heal"
	// PhaseSettle follows a complete heal. Rules.Deadline counts from here.
	PhaseSettle Phase = "settle"
	// PhaseFinal follows a complete window. It holds the final reads and the
	// join of a fresh node, so eventual properties ignore its views.
	PhaseFinal Phase = "final"
	// PhaseJoined follows that join, if it succeeded. The cluster must settle
	// again, with the newcomer in it, and clients must succeed again.
	PhaseJoined Phase = "joined"
	// PhaseReread repeats the final reads, through the newcomer and the old nodes.
	PhaseReread Phase = "reread"
)

// Exit records that a server process ended.
type Exit struct {
	Node    string `json:"node"`
	Process string `json:"process"`
	Boot    int    `json:"boot"`
	Code    int    `json:"code"`
	Signal  string `json:"signal,omitempty"`
	// OutOfMemory is set when the kernel killed the process for lack of memory.
	OutOfMemory bool `json:"oom,omitempty"`
	// Step is the step that asked for this exit or permits it, and Permit says
	// why. An exit with no Permit is unplanned.
	Step   int    `json:"step,omitempty"`
	Permit string `json:"permit,omitempty"`
	// Tail holds the last lines of the process's log, from its panic if it had one.
	Tail []string `json:"tail,omitempty"`
}

// Match records a log line that the plan was looking for.
type Match struct {
	Node    string `json:"node"`
	Pattern string `json:"pattern"`
	Line    string `json:"line"`
}

// Stall records that a timer fired late because the machine was busy. It ended
// at the event's time. Faults that pause or starve a server do not cause one.
type Stall struct {
	// Node is the agent that stalled, or empty for the controller.
	Node   string        `json:"node,omitempty"`
	Length time.Duration `json:"length"`
}

// End closes the log. A history without one was cut short and cannot pass.
type End struct {
	Interrupted bool `json:"interrupted,omitempty"`
	// FailedFast means that the run interrupted itself, at its first violation.
	FailedFast bool `json:"failed_fast,omitempty"`
	// Error is a failure of the harness or its environment.
	Error string `json:"error,omitempty"`
	// Events is the number of events before this one, so that the loss of one shows.
	Events int `json:"events,omitempty"`
}
