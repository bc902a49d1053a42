package nodes

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/crash"
)

// permit makes a server's exit a planned one. No permit covers a runtime error, such as a nil dereference.
type permit struct {
	step   int
	reason string
	// panics extends it to a deliberate panic, which is how many servers refuse to go on.
	panics  bool
	granted time.Duration
}

func (nd *Node) permitExit(step int, reason string) permit {
	return permit{step: step, reason: reason, granted: nd.cluster.Log.Now()}
}

func (nd *Node) permitPanic(step int, reason string) permit {
	p := nd.permitExit(step, reason)
	p.panics = true
	return p
}

func (p permit) given() bool { return p.reason != "" }

func (p permit) covers(end crash.Ending) bool {
	return p.given() && (!end.Crashed || p.panics && !end.RuntimeError)
}

// PermitExit lets the server exit, but not crash, until it has recovered; see hasRecovered.
// The reason completes "the exit was planned, because ...".
func (nd *Node) PermitExit(step int, reason string) {
	nd.set(func(st *State) { st.permit = nd.permitExit(step, reason) })
}

// HoldPermit lets the server exit, or panic on purpose, until DropPermit.
func (nd *Node) HoldPermit(step int, reason string) {
	nd.set(func(st *State) { st.faultPermits = append(slices.Clip(st.faultPermits), nd.permitPanic(step, reason)) })
}

// ClaimDisk is HoldPermit for a step that will fill the disk. It reports false, and does
// nothing, if another step has filled it already.
func (nd *Node) ClaimDisk(step int) (claimed bool) {
	const reason = "its disk was full"
	nd.set(func(st *State) {
		claimed = !slices.ContainsFunc(st.faultPermits, func(p permit) bool { return p.reason == reason })
		if claimed {
			st.faultPermits = append(slices.Clip(st.faultPermits), nd.permitPanic(step, reason))
		}
	})
	return claimed
}

// DropPermit ends the permit that a step holds.
func (nd *Node) DropPermit(step int) {
	nd.set(func(st *State) {
		st.faultPermits = slices.DeleteFunc(slices.Clone(st.faultPermits), func(p permit) bool { return p.step == step })
	})
}

// hasRecovered is called when a process exits, and reports whether the member's permit has
// expired. A permit expires once the member has served for the length of the deadline since it
// was granted. If a step caused the exit, any time of serving is enough, so that an old permit
// does not carry over to the next boot.
func (c *Cluster) hasRecovered(st State, endedByStep bool) bool {
	// A change of members that is unfinished may yet take effect.
	if !st.IsMember() || st.Busy && !st.permit.panics {
		return false
	}
	served := c.Board.ServedFor(st.Node, st.permit.granted)
	return served >= c.Rules.Deadline || endedByStep && served > 0
}
