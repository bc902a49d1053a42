package membership

import (
	"fmt"

	"github.com/sunder-harness/sunder/history"
)

var rosterHolds = property{
	name:    "roster",
	applies: hasViews,
	holds:   "every view matched the steps",
	problems: func(s *scene) []problem {
		return s.flawed(func(p *panel, st *seat, o opinion) flaw { return st.rosterFlaw(p.Layer, o.listed[st]) })
	},
}

// rosterFlaw compares one observer's listings of a member with the steps.
func (st *seat) rosterFlaw(layer history.Layer, listed []history.Member) flaw {
	members := active(layer, listed)
	switch {
	case len(members) > 0:
	case !st.required(layer):
		return flaw{}
	case len(listed) > 0:
		return flaw{"listed-down", byStatus, "no step removed it"}
	default:
		return flaw{"member-missing", byStatus, "no step removed it"}
	}
	for _, m := range members {
		if f := st.listingFlaw(layer, m); f.kind != "" {
			return f
		}
	}
	if len(members) > 1 {
		return flaw{"listed-twice", byStatus, "it was added once"}
	}
	return flaw{}
}

func (st *seat) listingFlaw(layer history.Layer, m history.Member) flaw {
	switch {
	case st.stranger():
		return flaw{"unknown-member", byStatus, "no step added it"}
	case st.Presence == Absent:
		return flaw{"not-removed", byStatus, "it was removed"}
	case st.attended && m.Status == history.Down:
		return flaw{"listed-down", byStatus, "it is running"}
	case st.gone() && layer.KeepsDead && m.Status == history.Alive:
		return flaw{"dead-listed-alive", byStatus, "it is not running"}
	case conflict(st.Member.Role, m.Role) && !st.mayBe(m.Role) && (st.attended || m.Role == history.Voter):
		return flaw{"wrong-role", byRole, fmt.Sprintf("the steps made it a %s", st.Member.Role)}
	}
	return st.misplaced(m)
}

// misplaced compares a listing's name and address with the roster's.
func (st *seat) misplaced(m history.Member) flaw {
	switch {
	case st.cloned && (!st.attended || st.holder.CloneOf != ""):
		// A clone has taken the member's place, under a name and address of its own.
	case conflict(st.Member.Name, m.Name) && !st.mayBeNamed(m.Name):
		return flaw{"wrong-name", byName, "the steps named it " + st.Member.Name}
	case conflict(st.Member.Addr, m.Addr) && !st.mayBeAt(m.Addr):
		return flaw{"wrong-address", byAddr, "the steps put it at " + st.Member.Addr}
	}
	return flaw{}
}
