package membership

import (
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

var rosterHolds = property{
	name:    "roster",
	applies: hasViews,
	holds:   "every view matched the steps",
	problems: func(s *snapshot) []problem {
		flawed := s.listingProblems(func(lv *layerViews, em *expectedMember, o opinion) flaw { return em.rosterFlaw(lv.Layer, o.listed[em]) })
		return append(flawed, s.wrongSizes()...)
	},
}

// wrongSizes is for the layers whose members the system chooses. The steps do
// not say who must be in those, but there must be as many as promised.
func (s *snapshot) wrongSizes() (problems []problem) {
	for _, lv := range s.layers {
		eligible, _ := split(s.up, func(em *expectedMember) bool { return includes(lv.Kinds, em.Kind) })
		for _, o := range lv.opinions {
			size := len(active(lv.Layer, o.event.View.Members))
			if lv.Replicas == 0 || min(lv.Replicas, len(eligible)) <= size && size <= lv.Replicas {
				continue
			}
			found := problem{kind: "wrong-size", views: lv, what: fmt.Sprintf("%s lists %s", o.name(), text.Plural(size, "member")), detail: fmt.Sprintf(", and there must be %d", lv.Replicas)}
			found.witness(o.name(), o.event.View.Began, o.event)
			problems = append(problems, found)
			break
		}
	}
	return problems
}

// rosterFlaw compares one observer's listings of a member with the steps.
func (em *expectedMember) rosterFlaw(layer history.Layer, listed []history.Member) flaw {
	members := active(layer, listed)
	switch {
	case len(members) > 0:
	case !em.required(layer):
		return flaw{}
	case len(listed) > 0:
		return flaw{"listed-down", byStatus, "no step removed it"}
	default:
		return flaw{"member-missing", byStatus, "no step removed it"}
	}
	for _, m := range members {
		if f := em.listingFlaw(layer, m); f.kind != "" {
			return f
		}
	}
	if len(members) > 1 {
		return flaw{"listed-twice", byStatus, "it was added once"}
	}
	return flaw{}
}

func (em *expectedMember) listingFlaw(layer history.Layer, m history.Member) flaw {
	switch {
	case em.neverAdded():
		return flaw{"unknown-member", byStatus, "no step added it"}
	case em.Presence == Absent:
		return flaw{"not-removed", byStatus, "it was removed"}
	case em.running && m.Status == history.Down:
		return flaw{"listed-down", byStatus, "it is running"}
	case em.gone() && layer.KeepsDead && m.Status == history.Alive:
		return flaw{"dead-listed-alive", byStatus, "it is not running"}
	case conflict(em.Member.Role, m.Role) && !em.mayBe(m.Role) && (em.running || m.Role == history.Voter):
		return flaw{"wrong-role", byRole, fmt.Sprintf("the steps made it a %s", em.Member.Role)}
	}
	return em.misplaced(m)
}

// misplaced compares a listing's name and address with the roster's.
func (em *expectedMember) misplaced(m history.Member) flaw {
	switch {
	case em.cloned && (!em.running || em.holder.CloneOf != ""):
		// A clone has taken the member's place, under a name and address of its own.
	case conflict(em.Member.Name, m.Name) && !em.mayBeNamed(m.Name):
		return flaw{"wrong-name", byName, "the steps named it " + em.Member.Name}
	case conflict(em.Member.Addr, m.Addr) && !em.mayBeAt(m.Addr):
		return flaw{"wrong-address", byAddr, "the steps put it at " + em.Member.Addr}
	}
	return flaw{}
}
