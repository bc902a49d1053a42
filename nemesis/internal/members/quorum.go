package members

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// MinVoters is the smallest number of voters that keeps a quorum with one of them down.
const MinVoters = 3

// ReserveAway marks nodes as away until [CarryOut] ends their change. It returns a
// [steps.Miss] if a group would have no quorum without them, since the change could then stop
// a correct cluster for good.
func ReserveAway(s *steps.Step, away ...*nodes.Node) error {
	claiming := &changesOf(s.Runner).claiming
	claiming.Lock()
	defer claiming.Unlock()
	if err := checkQuorums(s.Cluster, away...); err != nil {
		return err
	}
	for _, nd := range away {
		nd.MarkAway()
	}
	return nil
}

// checkQuorums returns a [steps.Miss] unless each group keeps a quorum without these nodes and
// those that other changes have marked as away.
func checkQuorums(c *nodes.Cluster, away ...*nodes.Node) error {
	return checkQuorumsAfter(c, nil, away...)
}

// checkQuorumsAfter is checkQuorums for the cluster as it will be once some members are removed.
func checkQuorumsAfter(c *nodes.Cluster, removed nodes.List, away ...*nodes.Node) error {
	for i, group := range c.Groups {
		voting := c.Where(func(st nodes.State) bool { return slices.Contains(group.Kinds, st.Kind) && st.Role != history.Learner })
		voting = voting.Without(removed...)
		voters := voting.Where(nodes.State.IsMember)
		staying := voters.Without(away...)
		// A supporting group that is too small to spare a node, such as Dgraph's one
		// zero, must not keep that node from being restarted or upgraded.
		if len(staying) == len(voters) || i > 0 && len(voters) < MinVoters {
			continue
		}
		staying = staying.Where(func(st nodes.State) bool { return !st.Away })
		counted := len(voters)
		for _, nd := range voting.Where(func(st nodes.State) bool { return st.Membership == nodes.Lost }) {
			// A lost member counts towards the quorum until the system has evicted it.
			if !c.Rules.EvictsUnreachable || c.System.LostKeepVotes || !c.SeenAs(nd, plan.Absent) {
				counted++
			}
		}
		if len(staying) <= counted/2 {
			return steps.Skip("a cluster of %d voters has no quorum without %s", counted, voters.Without(staying...))
		}
	}
	return nil
}
