package nemesis

import (
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// shape is a partition of all the voters.
type shape struct {
	name plan.Word
	// least is the smallest cluster in which the shape cuts anything.
	least int
	// cut is handed the voters in random order, and every slot.
	cut func(voters, all []*node) cut
}

var shapes = []shape{{"halves", 2, halves}, {"bridge", 3, bridge}, {"ring", 4, ring}}

func shapeOf(targets plan.Targets) (shape, bool) {
	if i := slices.IndexFunc(shapes, func(sh shape) bool { return slices.Equal(targets, plan.Targets{sh.name}) }); i >= 0 {
		return shapes[i], true
	}
	return shape{}, false
}

func (sh shape) resolve(s *step) (cut, error) {
	voters := s.n.where(state.voter)
	if len(voters) < sh.least {
		return cut{}, skip("%q needs %d voters, and there are %d", sh.name, sh.least, len(voters))
	}
	s.rng.Shuffle(len(voters), func(i, j int) { voters[i], voters[j] = voters[j], voters[i] })
	return sh.cut(voters, s.n.nodes), nil
}

func halves(voters, all []*node) cut {
	side := without(all, without(all, voters[:len(voters)/2]...)...)
	return cut{"cut " + list(side) + " from the other half", side, bothWays(side, without(all, side...))}
}

// bridge leaves one node that sees both sides.
func bridge(voters, _ []*node) cut {
	middle := len(voters) / 2
	left, right := voters[:middle], voters[middle+1:]
	return cut{
		"cut " + list(left) + " from " + list(right) + ", with " + voters[middle].slot + " as the bridge",
		slices.Concat(left, right), bothWays(left, right),
	}
}

// ring lets every node see a majority, and no two nodes the same one.
func ring(voters, _ []*node) cut {
	c := cut{text: "cut the ring " + strings.Join(slotsOf(voters), "-") + " so that each sees a different majority", nodes: voters}
	reach := (len(voters)/2 + 1) / 2
	for i := range voters {
		for j := range i {
			if min(i-j, len(voters)-(i-j)) > reach {
				c.links = append(c.links, bothWays(voters[i:i+1], voters[j:j+1])...)
			}
		}
	}
	return c
}
