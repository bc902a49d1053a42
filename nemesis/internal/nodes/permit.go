package nodes

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/crash"
)

// permit excuses a server's exit. None excuses a runtime error.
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

// PermitExit lets the server exit in good order, until it has recovered.
// The reason completes "the exit was planned, because ...".
func (nd *Node) PermitExit(step int, reason string) {
	nd.set(func(st *State) { st.permit = nd.permitExit(step, reason) })
}

// HoldPermit lets the server exit, or panic on purpose, until DropPermit.
func (nd *Node) HoldPermit(step int, reason string) {
	nd.set(func(st *State) { st.held = append(slices.Clip(st.held), nd.permitPanic(step, reason)) })
}

// ClaimDisk holds the permit of a step that will fill the disk. It reports false,
// and does nothing, if another step has filled it.
func (nd *Node) ClaimDisk(step int) (claimed bool) {
	const reason = "its disk was full"
	nd.set(func(st *State) {
		claimed = !slices.ContainsFunc(st.held, func(p permit) bool { return p.reason == reason })
		if claimed {
			st.held = append(slices.Clip(st.held), nd.permitPanic(step, reason))
		}
	})
	return claimed
}

// DropPermit ends the permit that a step holds.
func (nd *Node) DropPermit(step int) {
	nd.set(func(st *State) {
		st.held = slices.DeleteFunc(slices.Clone(st.held), func(p permit) bool { return p.step == step })
	})
}

// hasRecovered reports, as a member's boot ends, whether its permit has run out.
// A boot that served has got over whatever the permit was for, so if a step ends it,
// the permit does not pass to the next. Within a boot, the permit lasts until the
// member has served for a deadline.
func (c *Cluster) hasRecovered(st State, endedByStep bool) bool {
	// A change of members that is unfinished may yet take effect.
	if !st.IsMember() || st.Busy && !st.permit.panics {
		return false
	}
	served := c.Board.ServedFor(st.Node, st.permit.granted)
	return served >= c.Rules.Deadline || endedByStep && served > 0
}
