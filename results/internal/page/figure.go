package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

// A figure is drawn in a square of 200 around the origin.
const (
	ringRadius = 76
	nodeRadius = 17
	// figureBudget bounds the lines and nodes in all of a page's figures.
	figureBudget = 6000
)

// figure draws a fault as the links that it cut, among the nodes on a ring.
// Equal figures are drawn once.
type figure struct {
	ID    string
	Nodes []figureNode
	// Intact and Cut are SVG paths, and so are the Arrows of one-way cuts.
	Intact, Cut, Arrows string

	parts int
}

type figureNode struct {
	Name string
	X, Y int
}

// figure returns the ID of the step's figure, or nothing if it has no links.
func (d *drawing) figure(s *steps.Step) string {
	if len(s.Links) == 0 || !s.Fault || !s.Applied() {
		return ""
	}
	var nodes []string
	for _, l := range d.lives {
		if l.From <= s.Until && l.To >= s.From {
			nodes = append(nodes, l.Node)
		}
	}
	cut := map[history.Link]bool{}
	for _, l := range s.Links {
		// A plan may cut the links of spares too, which would only confuse.
		if len(d.lives) == 0 || l.From == history.Clients || l.To == history.Clients {
			nodes = append(nodes, l.From, l.To)
		}
		cut[l] = true
	}
	slices.SortFunc(nodes, func(a, b string) int { return cmp.Or(d.byNode(a, b), cmp.Compare(a, b)) })
	f := drawLinks(sides(slices.Compact(nodes), cut), cut)

	used := f.parts
	for _, other := range d.figures {
		if other.Cut == f.Cut && other.Arrows == f.Arrows && slices.Equal(other.Nodes, f.Nodes) {
			return other.ID
		}
		used += other.parts
	}
	if used > figureBudget {
		return ""
	}
	f.ID = fmt.Sprintf("links-%d", len(d.figures))
	d.figures = append(d.figures, f)
	return f.ID
}

// sides puts nodes that lost the same links next to each other.
func sides(nodes []string, cut map[history.Link]bool) []string {
	var ordered []string
	for _, a := range nodes {
		for _, b := range nodes {
			differ := slices.ContainsFunc(nodes, func(peer string) bool {
				return cut[history.Link{From: a, To: peer}] != cut[history.Link{From: b, To: peer}]
			})
			if !differ && !slices.Contains(ordered, b) {
				ordered = append(ordered, b)
			}
		}
	}
	return ordered
}

func drawLinks(nodes []string, cut map[history.Link]bool) figure {
	var f figure
	// Points are complex numbers, which makes turning them a multiplication.
	at := make([]complex128, len(nodes))
	for i, name := range nodes {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(nodes)))
		at[i] = complex(ringRadius*sin, -ringRadius*cos)
		f.Nodes = append(f.Nodes, figureNode{name, int(math.Round(real(at[i]))), int(math.Round(imag(at[i])))})
	}
	var intact, broken, arrows strings.Builder
	for i, a := range nodes {
		for j, b := range nodes[:i] {
			ab, ba := cut[history.Link{From: a, To: b}], cut[history.Link{From: b, To: a}]
			switch {
			case ab || ba:
				polyline(&broken, at[i], at[j])
			case a != history.Clients && b != history.Clients:
				polyline(&intact, at[i], at[j])
			}
			if ab && !ba {
				arrowhead(&arrows, at[i], at[j])
			} else if ba && !ab {
				arrowhead(&arrows, at[j], at[i])
			}
			f.parts++
		}
	}
	f.Intact, f.Cut, f.Arrows, f.parts = intact.String(), broken.String(), arrows.String(), f.parts+4*len(nodes)
	return f
}

func arrowhead(path *strings.Builder, from, to complex128) {
	unit := (to - from) / complex(math.Hypot(real(to-from), imag(to-from)), 0)
	tip := to - unit*(nodeRadius+1)
	polyline(path, tip, tip-unit*complex(12, 5), tip-unit*complex(12, -5))
}

func polyline(path *strings.Builder, points ...complex128) {
	path.WriteString("M")
	for _, p := range points {
		fmt.Fprintf(path, "%.0f %.0f ", real(p), imag(p))
	}
}
