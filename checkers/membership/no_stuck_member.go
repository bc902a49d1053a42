package membership

import "github.com/sunder-harness/sunder/history"

var noStuckMember = property{
	name:    "no-stuck-member",
	applies: hasViews,
	holds:   "no member was joining, leaving or waiting for its vote",
	problems: func(s *snapshot) []problem {
		return s.listingProblems(func(lv *layerViews, em *expectedMember, o opinion) flaw { return em.stuckFlaw(lv.Layer, o.listed[em]) })
	},
}

func (em *expectedMember) stuckFlaw(layer history.Layer, listed []history.Member) flaw {
	for _, m := range active(layer, listed) {
		switch {
		case m.Status == history.Leaving:
			return flaw{kind: "stuck-leaving", aspect: byStatus}
		case em.Presence == Present && !em.running:
			// It cannot finish joining, or earn a vote, while it does not run.
		case m.Status == history.Joining:
			return flaw{kind: "stuck-joining", aspect: byStatus}
		case m.Role == history.Learner && em.Member.Role == history.Voter && !em.mayBe(history.Learner) &&
			em.running && em.Presence != Absent:
			return flaw{"stuck-learner", byRole, "the steps made it a voter"}
		}
	}
	return flaw{}
}
