// Package checkers turns a history into findings. A checker does no I/O and
// knows no system, so any run can be judged again without a cluster.
package checkers

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// Checker judges one or more properties of a history. When the context ends it
// returns promptly, with what it could not decide marked Undecided.
type Checker interface {
	Check(ctx context.Context, h *history.History) Report
}

// Func adapts a function to a Checker.
type Func func(ctx context.Context, h *history.History) Report

// Check calls f.
func (f Func) Check(ctx context.Context, h *history.History) Report { return f(ctx, h) }

// Report is what a checker found. Properties that do not apply to the history
// are left out.
type Report struct {
	Properties []Property
	// Findings come with the leading one first.
	Findings []Finding
	// Notes are legal but worth telling: "n4, a clone of n1, was refused".
	Notes []string
	// GaveUp means that a property is undecided because the check ran out of its budget,
	// and not for want of evidence.
	GaveUp bool
}

// Property is the status of one property.
type Property struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail says what was examined, or why nothing could be decided.
	Detail string `json:"detail,omitempty"`
}

// Status says whether a property held. Any other value counts as Undecided.
type Status string

// The statuses.
const (
	Held      Status = "held"
	Broken    Status = "broken"
	Undecided Status = "undecided"
)

// Stop is a step that held nodes at a place in the server's program.
type Stop struct {
	_ struct{}
	// Plan is the step's position, from 1, and Time is when it ended.
	Plan  int           `json:"plan"`
	Time  time.Duration `json:"time"`
	Nodes []string      `json:"nodes"`
	// Point is the full name of the function or the line.
	Point string `json:"point"`
	// Text is the step's.
	Text string `json:"text"`
}

// String says what was done, and when.
func (s Stop) String() string {
	return fmt.Sprintf("step %d, at %.1f s: %s", s.Plan, s.Time.Seconds(), s.Text)
}

// Finding is one thing that went wrong.
type Finding struct {
	Property string `json:"property"`
	// Kind is the checker's word for the way the property broke, such as
	// "stale-read". It holds no names or times.
	Kind string `json:"kind"`
	// Signature is system/property/kind: equal for the same bug in two runs.
	// Judge fills it in.
	Signature string `json:"signature"`
	// Fingerprint tells apart the bugs that share a signature. A checker may set
	// it to a few words with no names, addresses or times, and Judge puts the
	// signature before them.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Summary is one sentence that an operator understands.
	Summary string        `json:"summary"`
	Nodes   []string      `json:"nodes"`
	From    time.Duration `json:"from"`
	To      time.Duration `json:"to"`
	// Evidence holds indexes into the history.
	Evidence []int `json:"evidence"`
	// FollowsFrom names the property of the leading finding, when this one is
	// another symptom of the same cause.
	FollowsFrom string `json:"follows_from,omitempty"`
	// OperatorError names an earlier step that broke the system's rules. Judge
	// fills it in.
	OperatorError string `json:"operator_error,omitempty"`
	// Stops are the crash points nearest to the finding. The run's result fills them in.
	Stops []Stop `json:"stops,omitempty"`
	// Witness explains a consistency finding, and Table a membership one.
	Witness []WitnessOp `json:"witness,omitempty"`
	Table   *Table      `json:"table,omitempty"`
	// Cycle says why each transaction of the witness comes before the next, and
	// the last before the first.
	Cycle []Dependency `json:"cycle,omitempty"`
}

// Dependency is one edge of a cycle of transactions.
type Dependency struct {
	// From and To are names in the witness.
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is "ww", "wr", "rw", "process" or "realtime".
	Kind string `json:"kind"`
	// Text is a sentence: "T1 finished before T2 began, so T1 comes first".
	Text string `json:"text"`
}

// ID is the finding's fingerprint, or its signature if it was stored without one.
func (f Finding) ID() string { return cmp.Or(f.Fingerprint, f.Signature) }

// Is reports whether a word names the finding: its property, its signature or its fingerprint.
func (f Finding) Is(word string) bool {
	return strings.EqualFold(word, f.Property) || strings.EqualFold(word, f.Signature) || strings.EqualFold(word, f.ID())
}

// WitnessOp is one of the few operations that cannot be ordered.
type WitnessOp struct {
	// Index is the position of the invocation in the history.
	Index   int    `json:"index"`
	Process int    `json:"process"`
	Node    string `json:"node,omitempty"`
	Key     string `json:"key,omitempty"`
	// Text is the operation in words: "read 17", "cas 17 -> 18".
	Text    string          `json:"text"`
	Outcome history.Outcome `json:"outcome"`
	Call    time.Duration   `json:"call"`
	// Return is meaningless when the outcome is unknown.
	Return time.Duration `json:"return"`
	// Name is what the finding's sentences call a transaction: "T1".
	Name string `json:"name,omitempty"`
	// Place says where a file has a named transaction, or an operation with no time: "line 17".
	Place string `json:"place,omitempty"`
	// During names the faults that were in place while it ran. Only a run's result has it.
	During string `json:"during,omitempty"`
}

// Label is the text, after the name and the place if there are any.
func (op WitnessOp) Label() string {
	switch {
	case op.Name == "" && op.Place == "":
		return op.Text
	case op.Name == "":
		return op.Place + ": " + op.Text
	case op.Place == "":
		return op.Name + ": " + op.Text
	}
	return op.Name + " (" + op.Place + "): " + op.Text
}

// Table shows who believed what in one layer at one time.
type Table struct {
	Layer   string   `json:"layer"`
	Members []string `json:"members"`
	// Expected is the roster's entry for each member.
	Expected []string `json:"expected"`
	Rows     []Row    `json:"rows"`
}

// Row is the opinion shared by a group of observers, one cell per member.
type Row struct {
	Observers []string `json:"observers"`
	Cells     []string `json:"cells"`
}
