package page

import (
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
)

func TestAFigureShowsSidesAndDirections(t *testing.T) {
	cut := map[history.Link]bool{}
	for _, from := range []string{"a", "c"} {
		for _, to := range []string{"b", "d"} {
			cut[history.Link{From: from, To: to}] = true
			cut[history.Link{From: to, To: from}] = true
		}
	}
	nodes := sides([]string{"a", "b", "c", "d"}, cut)
	if !slices.Equal(nodes, []string{"a", "c", "b", "d"}) {
		t.Errorf("the ring is %q", nodes)
	}
	delete(cut, history.Link{From: "a", To: "b"})
	f := drawLinks(nodes, cut)
	if got := []int{strings.Count(f.Intact, "M"), strings.Count(f.Cut, "M"), strings.Count(f.Arrows, "M")}; !slices.Equal(got, []int{2, 4, 1}) {
		t.Errorf("intact links, cut links and arrows: %d", got)
	}
}
