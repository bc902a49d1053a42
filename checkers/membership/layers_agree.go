package membership

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

var layersAgree = property{
	name:     "layers-agree",
	applies:  hasComparableLayers,
	holds:    "each node's layers listed the same members",
	problems: contradictingLayers,
}

func hasComparableLayers(m *Monitor) bool {
	meet := func(a, b []string) bool {
		return len(a) == 0 || slices.ContainsFunc(a, func(kind string) bool { return includes(b, kind) })
	}
	for i, a := range m.rules.Layers {
		for _, b := range m.rules.Layers[:i] {
			if meet(a.Kinds, b.Kinds) && meet(a.Observers, b.Observers) {
				return true
			}
		}
	}
	return false
}

func contradictingLayers(s *snapshot) []problem {
	var problems []problem
	for i, p := range s.layers {
		for _, q := range s.layers[i+1:] {
			for _, a := range p.opinions {
				j := slices.IndexFunc(q.opinions, func(b opinion) bool { return b.observer == a.observer })
				if j < 0 {
					continue
				}
				for _, em := range s.expected {
					if found, ok := em.acrossLayers(p, q, a, q.opinions[j]); ok {
						problems = append(problems, found)
					}
				}
			}
		}
	}
	return problems
}

// acrossLayers compares what one node says of a member in two layers.
func (em *expectedMember) acrossLayers(p, q *layerViews, a, b opinion) (problem, bool) {
	// A member that does not run is rightly down in gossip and still in Raft.
	alike := em.Presence == Absent || em.running
	if !alike || !includes(p.Kinds, em.Kind) || !includes(q.Kinds, em.Kind) {
		return problem{}, false
	}
	x, y := active(p.Layer, a.listed[em]), active(q.Layer, b.listed[em])
	if len(x) == 0 {
		p, q, a, b, x, y = q, p, b, a, y, x
	}
	found := problem{views: q}
	switch {
	case len(x) == 0:
		return problem{}, false
	case len(y) == 0:
		found.kind = "members-differ"
		found.what = fmt.Sprintf("%s still has %s as a member in %s but not in %s", a.name(), em.label(), p.Name, q.Name)
	case !slices.ContainsFunc(x, func(m history.Member) bool { return !conflict(m.Addr, y[0].Addr) }):
		found.kind = "address-differs"
		found.what = fmt.Sprintf("%s still has %s at %s in %s but at %s in %s", a.name(), em.label(), x[0].Addr, p.Name, y[0].Addr, q.Name)
	default:
		return problem{}, false
	}
	found.contrast(a, b)
	found.cite(em.Node, em.cause)
	return found, true
}
