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
	for i, lv := range s.layers {
		for _, other := range s.layers[i+1:] {
			for _, a := range lv.opinions {
				j := slices.IndexFunc(other.opinions, func(b opinion) bool { return b.observer == a.observer })
				if j < 0 {
					continue
				}
				for _, em := range s.expected {
					if found, ok := em.acrossLayers(lv, other, a, other.opinions[j]); ok {
						problems = append(problems, found)
					}
				}
			}
		}
	}
	return problems
}

// acrossLayers compares what one node says of a member in two layers.
func (em *expectedMember) acrossLayers(lv, other *layerViews, a, b opinion) (problem, bool) {
	// Layers must agree only on members that run or were removed: a stopped member is rightly
	// down in gossip and still listed in Raft.
	alike := em.Presence == Absent || em.running
	if !alike || !includes(lv.Kinds, em.Kind) || !includes(other.Kinds, em.Kind) {
		return problem{}, false
	}
	x, y := active(lv.Layer, a.listed[em]), active(other.Layer, b.listed[em])
	if len(x) == 0 {
		lv, other, a, b, x, y = other, lv, b, a, y, x
	}
	found := problem{views: other}
	switch {
	case len(x) == 0, len(y) == 0 && other.Replicas > 0:
		return problem{}, false
	case len(y) == 0:
		found.kind = "members-differ"
		found.what = fmt.Sprintf("%s still has %s as a member in %s but not in %s", a.name(), em.label(), lv.Name, other.Name)
	case !slices.ContainsFunc(x, func(m history.Member) bool { return !conflict(m.Addr, y[0].Addr) }):
		found.kind = "address-differs"
		found.what = fmt.Sprintf("%s still has %s at %s in %s but at %s in %s", a.name(), em.label(), x[0].Addr, lv.Name, y[0].Addr, other.Name)
	default:
		return problem{}, false
	}
	found.contrast(a, b)
	found.cite(em.Node, em.cause)
	return found, true
}
