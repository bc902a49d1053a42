package network

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
)

// reachable returns, for each of n nodes, the nodes that it can still reach.
func reachable(t *testing.T, sh shape, n int) [][]string {
	var all nodes.List
	for i := range n {
		all = append(all, &nodes.Node{Slot: fmt.Sprint("n", i+1)})
	}
	links := sh.cut(all, all).links
	seen := make([][]string, n)
	for i, a := range all {
		for _, b := range all {
			cut := slices.Contains(links, history.Link{From: a.Slot, To: b.Slot})
			if cut != slices.Contains(links, history.Link{From: b.Slot, To: a.Slot}) {
				t.Errorf("%s of %d is one-way between %s and %s", sh.name, n, a.Slot, b.Slot)
			}
			if !cut {
				seen[i] = append(seen[i], b.Slot)
			}
		}
	}
	return seen
}

func TestShapes(t *testing.T) {
	for _, sh := range shapes {
		for n := sh.least; n <= 11; n++ {
			distinct, seeAll, seeMajority := map[string]bool{}, 0, 0
			for _, seen := range reachable(t, sh, n) {
				distinct[fmt.Sprint(seen)] = true
				if len(seen) == n {
					seeAll++
				}
				if len(seen) > n/2 {
					seeMajority++
				}
			}
			var right bool
			switch sh.name {
			case "halves":
				right = len(distinct) == 2 && seeAll == 0
			case "bridge":
				right = len(distinct) == 3 && seeAll == 1
			case "ring":
				right = len(distinct) == n && seeAll == 0 && seeMajority == n
			}
			if !right {
				t.Errorf("%s of %d: %v", sh.name, n, distinct)
			}
		}
	}
}
