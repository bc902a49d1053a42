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

func disagreements(s *snapshot) []problem {
	var problems []problem
	for _, lv := range s.layers {
		// Freshest first, so that a stale view cannot hide a current disagreement.
		fresh := slices.SortedStableFunc(slices.Values(lv.opinions), func(a, b opinion) int {
			return b.event.Index - a.event.Index
		})
		for _, em := range s.expected {
			for _, o := range fresh {
				if f := lv.difference(em, fresh[0], o); f.kind != "" {
					problems = append(problems, lv.disagreement(em, f, fresh[0], o))
					break
				}
			}
		}
	}
	return problems
}

// disagreement makes a problem that names the smaller side as the one that is wrong.
func (lv *layerViews) disagreement(em *expectedMember, f flaw, a, b opinion) problem {
	side := func(of opinion) (with, against []opinion) {
		return split(lv.opinions, func(o opinion) bool { return o.says(lv.Layer, em, f.aspect) == of.says(lv.Layer, em, f.aspect) })
	}
	odd, others := side(a)
	if with, against := side(b); len(with) <= len(odd) {
		odd, others = with, against
	}
	found := lv.describe(em, f, odd, others)
	for _, o := range odd {
		found.cite(o.name(), o.event.Index)
	}
	found.contrast(a, b)
	if !em.neverAdded() {
		found.cite(em.Node, em.cause)
	}
	return found
}

// difference says how two observers differ about a member, if they do.
func (lv *layerViews) difference(em *expectedMember, a, b opinion) flaw {
	x, y := em.counted(lv.Layer, a.listed[em]), em.counted(lv.Layer, b.listed[em])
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

// counted leaves out the listings that mean the same as not listing the member: tombstones,
// and "down" for a member that is gone.
func (em *expectedMember) counted(layer history.Layer, listed []history.Member) []history.Member {
	layer.KeepsDead = layer.KeepsDead || em.gone()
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
