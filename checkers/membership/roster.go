package membership

import (
	"cmp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// Presence says whether the steps so far make an identity a member.
type Presence string

// The presences.
const (
	Present Presence = "present"
	Absent  Presence = "absent"
	// Either follows a change whose outcome is unknown. The member may be present or absent,
	// but the nodes must agree on which.
	Either Presence = "either"
)

// Entry is one identity in the roster. A slot can hold several over time.
type Entry struct {
	Node, Kind string
	// Member holds the values that steps have made definite.
	Member   history.Member
	Presence Presence
}

// entry is an Entry with the claims that it was derived from.
type entry struct {
	Entry
	// definite is what the steps that ended OK imply; empty before the first.
	definite Presence
	doubts   []doubt
	// cause and since are the index and time of the last step that took effect.
	cause int
	since time.Duration
	// rewound means that the store has gone back to before that step.
	rewound bool
}

// doubt is a change that may or may not have happened.
type doubt struct {
	// step is 0 once the step has ended with an unknown outcome.
	step   int
	change history.Change
}

// roster folds steps into the membership that they imply. Views never change it.
type roster struct {
	entries []*entry
}

func (r *roster) step(e history.Event) {
	s := e.Step
	if s.Rewind != nil {
		for _, en := range r.entries {
			en.rewound = en.rewound || en.since > s.Rewind.Kept
		}
	}
	chosen, change := r.withdraw(s.ID)
	if s.Change != nil {
		change = s.Change
	}
	if change == nil {
		return
	}
	if s.Outcome != history.Fail && s.Outcome != history.Skipped {
		if target := r.target(*change, chosen); target != nil {
			target.claim(e, *change)
		}
	}
	r.derive()
}

// withdraw takes back the doubt that a step raised when it began.
func (r *roster) withdraw(step int) (*entry, *history.Change) {
	for _, en := range r.entries {
		for i, d := range en.doubts {
			if d.step == step && step != 0 {
				en.doubts = slices.Delete(en.doubts, i, i+1)
				return en, &d.change
			}
		}
	}
	return nil, nil
}

// target returns the entry that a change is about, and makes one if it is new.
// chosen is the entry that the same step chose when it began.
func (r *roster) target(c history.Change, chosen *entry) *entry {
	en, id := chosen, c.Member.ID
	if en == nil || conflict(en.Member.ID, id) {
		en = r.find(c)
	}
	if en == nil {
		if c.Action == history.Update {
			return nil
		}
		en = &entry{Entry: Entry{Node: c.Node, Kind: c.Kind, Member: c.Member}}
		en.Member.Status = ""
		r.entries = append(r.entries, en)
	}
	if en.Member.ID == "" && id != "" {
		return r.setID(en, id)
	}
	return en
}

func (r *roster) find(c history.Change) *entry {
	m := c.Member
	return r.best(func(en *entry) int {
		sameID, sameNode := same(en.Member.ID, m.ID), en.Node == c.Node
		sameName := !conflict(en.Member.Name, m.Name)
		switch {
		case conflict(en.Kind, c.Kind), conflict(en.Member.ID, m.ID):
			return 0
		case c.Action != history.Add:
			if !sameID && !sameNode {
				return 0
			}
			return score(sameID, sameNode, sameName)
		case sameID:
			return score(sameName) * score(true, sameNode)
		default:
			// Without an ID, a successor in the slot of a removed member looks
			// just like it, and must not bring its entry back.
			again := en.Presence == Present && !conflict(en.Member.Addr, m.Addr)
			return score(sameNode && sameName && (en.Member.ID == "" || again))
		}
	})
}

// identify fills in the ID of a member that was added without one, from the identity that its
// node reports.
func (r *roster) identify(id history.Identity) {
	if id.ID == "" || id.CloneOf != "" {
		return
	}
	en := r.best(func(en *entry) int {
		return score(en.Member.ID == "" && en.Presence != Absent && en.Node == id.Node && !conflict(en.Member.Name, id.Name))
	})
	if en != nil {
		r.setID(en, id.ID)
		r.derive()
	}
}

// setID sets an entry's ID. If that shows it to be an identity that the
// roster already holds, the two become one.
func (r *roster) setID(en *entry, id string) *entry {
	known := r.best(func(k *entry) int {
		return score(k.Member.ID == id && k.Member.Name == en.Member.Name && !conflict(k.Kind, en.Kind))
	})
	en.Member.ID = id
	if known == nil {
		return en
	}
	if en.definite != "" {
		known.Entry, known.definite, known.cause, known.since = en.Entry, en.definite, en.cause, en.since
		known.doubts = slices.DeleteFunc(known.doubts, func(d doubt) bool { return d.step == 0 })
	}
	known.doubts = append(known.doubts, en.doubts...)
	en.definite, en.doubts = "", nil
	return known
}

// derive sets each presence, and forgets entries that only failed steps named.
func (r *roster) derive() {
	r.entries = slices.DeleteFunc(r.entries, func(en *entry) bool { return en.definite == "" && len(en.doubts) == 0 })
	for _, en := range r.entries {
		en.Presence = cmp.Or(en.definite, Absent)
		for _, d := range en.doubts {
			if p := presenceAfter(d.change.Action); p != "" && p != en.Presence {
				en.Presence = Either
			}
		}
	}
}

func presenceAfter(a history.Action) Presence {
	switch a {
	case history.Add:
		return Present
	case history.Remove:
		return Absent
	case history.Doubt:
		return Either
	default:
		return ""
	}
}

func (en *entry) claim(e history.Event, c history.Change) {
	en.Kind = cmp.Or(en.Kind, c.Kind)
	if e.Step.Outcome == history.Begin {
		en.doubts = append(en.doubts, doubt{e.Step.ID, c})
		return
	}
	en.cause, en.since = e.Index, e.Time
	if e.Step.Outcome == history.OK {
		en.apply(c)
	} else if d := (doubt{change: c}); !slices.Contains(en.doubts, d) {
		en.doubts = append(en.doubts, d)
	}
}

// apply makes a change definite, which settles the earlier unknown outcomes
// about the same things.
func (en *entry) apply(c history.Change) {
	presence := presenceAfter(c.Action)
	en.definite, en.rewound = cmp.Or(presence, en.definite), en.rewound && presence == Absent
	var set history.Member
	if c.Action == history.Add || c.Action == history.Update {
		set = c.Member
		en.Node = cmp.Or(c.Node, en.Node)
		en.Member.Name = cmp.Or(set.Name, en.Member.Name)
		en.Member.Addr = cmp.Or(set.Addr, en.Member.Addr)
		en.Member.Role = cmp.Or(set.Role, en.Member.Role)
	}
	var left []doubt
	for _, d := range en.doubts {
		if d.step == 0 {
			m := &d.change.Member
			m.Name, m.Addr, m.Role = unlessOverridden(m.Name, set.Name), unlessOverridden(m.Addr, set.Addr), unlessOverridden(m.Role, set.Role)
			update := d.change.Action == history.Update
			if update && m.Name == "" && m.Addr == "" && m.Role == "" || !update && presence != "" {
				continue
			}
		}
		left = append(left, d)
	}
	en.doubts = left
}

// may reports whether the definite member, or one that a change in doubt would
// make of it, satisfies ok.
func (en *entry) may(ok func(history.Member) bool) bool {
	return ok(en.Member) || slices.ContainsFunc(en.doubts, func(d doubt) bool {
		return d.change.Action != history.Remove && ok(d.change.Member)
	})
}

func (en *entry) mayBeNamed(name string) bool {
	return en.may(func(m history.Member) bool { return same(m.Name, name) })
}

func (en *entry) mayBeAt(addr string) bool {
	return en.may(func(m history.Member) bool { return same(m.Addr, addr) })
}

func (en *entry) mayBe(role history.Role) bool {
	return en.may(func(m history.Member) bool { return same(m.Role, role) })
}
