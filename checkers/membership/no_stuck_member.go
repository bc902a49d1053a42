package membership

import "github.com/sunder-harness/sunder/history"

var noStuckMember = property{
	name:    "no-stuck-member",
	applies: hasViews,
	holds:   "no member was joining, leaving or waiting for its vote",
	problems: func(s *scene) []problem {
		return s.flawed(func(p *panel, st *seat, o opinion) flaw { return st.stuckFlaw(p.Layer, o.listed[st]) })
	},
}

func (st *seat) stuckFlaw(layer history.Layer, listed []history.Member) flaw {
	for _, m := range active(layer, listed) {
		switch {
		case m.Status == history.Leaving:
			return flaw{kind: "stuck-leaving", aspect: byStatus}
		case st.Presence == Present && !st.attended:
			// It cannot finish joining, or earn a vote, while it does not run.
		case m.Status == history.Joining:
			return flaw{kind: "stuck-joining", aspect: byStatus}
		case m.Role == history.Learner && st.Member.Role == history.Voter && !st.mayBe(history.Learner) &&
			st.attended && st.Presence != Absent:
			return flaw{"stuck-learner", byRole, "the steps made it a voter"}
		}
	}
	return flaw{}
}
