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

func contradictingLayers(s *scene) []problem {
	var problems []problem
	for i, p := range s.panels {
		for _, q := range s.panels[i+1:] {
			for _, a := range p.opinions {
				j := slices.IndexFunc(q.opinions, func(b opinion) bool { return b.observer == a.observer })
				if j < 0 {
					continue
				}
				for _, st := range s.seats {
					if found, ok := st.acrossLayers(p, q, a, q.opinions[j]); ok {
						problems = append(problems, found)
					}
				}
			}
		}
	}
	return problems
}

// acrossLayers compares what one node says of a member in two layers.
func (st *seat) acrossLayers(p, q *panel, a, b opinion) (problem, bool) {
	// A member that does not run is rightly down in gossip and still in Raft.
	alike := st.Presence == Absent || st.attended
	if !alike || !includes(p.Kinds, st.Kind) || !includes(q.Kinds, st.Kind) {
		return problem{}, false
	}
	x, y := active(p.Layer, a.listed[st]), active(q.Layer, b.listed[st])
	if len(x) == 0 {
		p, q, a, b, x, y = q, p, b, a, y, x
	}
	found := problem{panel: q}
	switch {
	case len(x) == 0:
		return problem{}, false
	case len(y) == 0:
		found.kind = "members-differ"
		found.what = fmt.Sprintf("%s still has %s as a member in %s but not in %s", a.name(), st.label(), p.Name, q.Name)
	case !slices.ContainsFunc(x, func(m history.Member) bool { return !conflict(m.Addr, y[0].Addr) }):
		found.kind = "address-differs"
		found.what = fmt.Sprintf("%s still has %s at %s in %s but at %s in %s", a.name(), st.label(), x[0].Addr, p.Name, y[0].Addr, q.Name)
	default:
		return problem{}, false
	}
	found.contrast(a, b)
	found.cite(st.Node, st.cause)
	return found, true
}
