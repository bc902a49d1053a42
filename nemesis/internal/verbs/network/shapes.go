package network

import (
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// shape is a partition of all the voters.
type shape struct {
	name plan.Word
	// least is the smallest cluster in which the shape cuts anything.
	least int
	// cut is handed the voters in random order, and every slot.
	cut func(voters, all nodes.List) selection
}

var shapes = []shape{{"halves", 2, halves}, {"bridge", 3, bridge}, {"ring", 4, ring}}

func shapeOf(targets plan.Targets) (shape, bool) {
	if i := slices.IndexFunc(shapes, func(sh shape) bool { return slices.Equal(targets, plan.Targets{sh.name}) }); i >= 0 {
		return shapes[i], true
	}
	return shape{}, false
}

func (sh shape) resolve(s *steps.Step) (selection, error) {
	voters := s.Cluster.Where(nodes.State.Voter)
	if len(voters) < sh.least {
		return selection{}, steps.Skip("%q needs %d voters, and there are %d", sh.name, sh.least, len(voters))
	}
	s.Rand.Shuffle(len(voters), func(i, j int) { voters[i], voters[j] = voters[j], voters[i] })
	return sh.cut(voters, s.Cluster.All), nil
}

func halves(voters, all nodes.List) selection {
	side := all.Without(all.Without(voters[:len(voters)/2]...)...)
	return selection{"cut " + side.String() + " from the other half", side, nodes.BothWays(side, all.Without(side...))}
}

// bridge leaves one node that sees both sides.
func bridge(voters, _ nodes.List) selection {
	middle := len(voters) / 2
	left, right := voters[:middle], voters[middle+1:]
	return selection{
		"cut " + left.String() + " from " + right.String() + ", with " + voters[middle].Slot + " as the bridge",
		slices.Concat(left, right), nodes.BothWays(left, right),
	}
}

// ring lets every node see a majority, and no two nodes the same one.
func ring(voters, _ nodes.List) selection {
	c := selection{text: "cut the ring " + strings.Join(voters.Slots(), "-") + " so that each sees a different majority", chosen: voters}
	reach := (len(voters)/2 + 1) / 2
	for i := range voters {
		for j := range i {
			if min(i-j, len(voters)-(i-j)) > reach {
				c.links = append(c.links, nodes.BothWays(voters[i:i+1], voters[j:j+1])...)
			}
		}
	}
	return c
}
