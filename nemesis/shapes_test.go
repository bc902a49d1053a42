package nemesis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/history"
)

// sights returns, for each of n nodes, the nodes that it can still reach.
func sights(t *testing.T, sh shape, n int) [][]string {
	var nodes []*node
	for i := range n {
		nodes = append(nodes, &node{slot: fmt.Sprint("n", i+1)})
	}
	links := sh.cut(nodes, nodes).links
	seen := make([][]string, n)
	for i, a := range nodes {
		for _, b := range nodes {
			cut := slices.Contains(links, history.Link{From: a.slot, To: b.slot})
			if cut != slices.Contains(links, history.Link{From: b.slot, To: a.slot}) {
				t.Errorf("%s of %d is one-way between %s and %s", sh.name, n, a.slot, b.slot)
			}
			if !cut {
				seen[i] = append(seen[i], b.slot)
			}
		}
	}
	return seen
}

func TestShapes(t *testing.T) {
	for _, sh := range shapes {
		for n := sh.least; n <= 11; n++ {
			distinct, seeAll, seeMajority := map[string]bool{}, 0, 0
			for _, seen := range sights(t, sh, n) {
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
