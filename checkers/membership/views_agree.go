package membership

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
)

var viewsAgree = property{
	name:     "views-agree",
	applies:  hasViews,
	holds:    "all nodes listed the same members",
	problems: disagreements,
}

func disagreements(s *scene) []problem {
	var problems []problem
	for _, p := range s.panels {
		// Freshest first, so that a stale view cannot hide a current disagreement.
		fresh := slices.SortedStableFunc(slices.Values(p.opinions), func(a, b opinion) int {
			return b.event.Index - a.event.Index
		})
		for _, st := range s.seats {
			for _, o := range fresh {
				if f := p.difference(st, fresh[0], o); f.kind != "" {
					problems = append(problems, p.disagreement(st, f, fresh[0], o))
					break
				}
			}
		}
	}
	return problems
}

// disagreement words the smaller side as the odd one out.
func (p *panel) disagreement(st *seat, f flaw, a, b opinion) problem {
	side := func(of opinion) (with, against []opinion) {
		return split(p.opinions, func(o opinion) bool { return o.says(p.Layer, st, f.aspect) == of.says(p.Layer, st, f.aspect) })
	}
	odd, others := side(a)
	if with, against := side(b); len(with) <= len(odd) {
		odd, others = with, against
	}
	found := p.describe(st, f, odd, others)
	for _, o := range odd {
		found.cite(o.name(), o.event.Index)
	}
	found.contrast(a, b)
	if !st.stranger() {
		found.cite(st.Node, st.cause)
	}
	return found
}

// difference says how two observers differ about a member, if they do.
func (p *panel) difference(st *seat, a, b opinion) flaw {
	x, y := st.counted(p.Layer, a.listed[st]), st.counted(p.Layer, b.listed[st])
	if len(x) != len(y) {
		return flaw{kind: "members-differ", aspect: byStatus}
	}
	for _, m := range x {
		if !slices.ContainsFunc(y, func(other history.Member) bool { return contradiction(m, other).kind == "" }) {
			return contradiction(m, y[0])
		}
	}
	return flaw{}
}

// counted leaves out the listings that mean the same as none.
func (st *seat) counted(layer history.Layer, listed []history.Member) []history.Member {
	layer.KeepsDead = layer.KeepsDead || st.gone()
	return active(layer, listed)
}

func contradiction(a, b history.Member) flaw {
	switch {
	case conflict(a.Status, b.Status):
		return flaw{kind: "status-differs", aspect: byStatus}
	case conflict(a.Role, b.Role):
		return flaw{kind: "role-differs", aspect: byRole}
	case conflict(a.Name, b.Name):
		return flaw{kind: "name-differs", aspect: byName}
	case conflict(a.Addr, b.Addr):
		return flaw{kind: "address-differs", aspect: byAddr}
	case conflict(a.ID, b.ID):
		return flaw{kind: "id-differs", aspect: func(m history.Member) string { return "with the ID " + shortID(m.ID) }}
	}
	return flaw{}
}
