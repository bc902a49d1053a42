package members

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
)

// LeaveOut takes a stopped node off the roster without asking anybody, as a recovery does.
func LeaveOut(s *steps.Step, nd *nodes.Node, oldVoters int) error {
	claim := nd.LeaveOut(s.ID(), oldVoters)
	if claim == nil {
		return nil
	}
	return logClaim(s, removePart, "go on without "+nd.Slot, nd, claim)
}

// returnError says which rule is broken by starting nodes on the data of a cluster that a
// recovery has superseded, or is empty. A system that shuts removed members out must bear a few
// of them. It cannot help it if they are enough to elect a leader among themselves.
func returnError(c *nodes.Cluster, starting nodes.List) string {
	isOld := func(st nodes.State) bool { return st.OldVoters > 0 }
	returning := starting.Where(isOld)
	if len(returning) == 0 {
		return ""
	}
	if !c.Can[ability.ShutOut] {
		return fmt.Sprintf("%s was started on data from before a recovery", returning[0].Slot)
	}
	old := c.Where(func(st nodes.State) bool {
		return isOld(st) && (st.Running() || slices.Contains(returning.Slots(), st.Node))
	})
	if len(old) > returning[0].State().OldVoters/2 {
		return fmt.Sprintf("a quorum of the cluster from before a recovery was started again: %s", old)
	}
	return ""
}
