package membership

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// match returns the entry that a listing stands for, or nil. The ID decides
// where both sides have one, else the name, else the address.
func (r *roster) match(layer history.Layer, m history.Member) *entry {
	return r.best(func(en *entry) int {
		id, name, addr := same(en.Member.ID, m.ID), en.mayBeNamed(m.Name), en.mayBeAt(m.Addr)
		switch {
		case !includes(layer.Kinds, en.Kind), conflict(en.Member.ID, m.ID):
			return 0
		case !id && !name && conflict(en.Member.Name, m.Name):
			return 0
		}
		return score(id, name, addr)
	})
}

// entryOf returns the entry that a node runs as, or nil. For a clone that is
// the entry whose ID it took.
func (r *roster) entryOf(id history.Identity) *entry {
	return r.best(func(en *entry) int {
		sameID, sameNode := same(en.Member.ID, id.ID), en.Node == id.Node && id.CloneOf == ""
		name := en.mayBeNamed(id.Name) || en.Member.Name == ""
		switch {
		case conflict(en.Member.ID, id.ID), conflict(en.Kind, id.Kind):
			return 0
		case sameID || sameNode && name:
			return score(sameID, sameNode, name)
		}
		return 0
	})
}

// leader returns the entry that a view names as its leader, or nil. A system
// may call its leader by ID, by name or by address.
func (r *roster) leader(layer history.Layer, v *history.View) *entry {
	if v.Leader == "" {
		return nil
	}
	for _, named := range []history.Member{{ID: v.Leader}, {Name: v.Leader}, {Addr: v.Leader}} {
		// Prefer the view's own listing of the leader, which can have an ID, a name and an
		// address where v.Leader has only one.
		for _, m := range active(layer, v.Members) {
			if same(m.ID, named.ID) || same(m.Name, named.Name) || same(m.Addr, named.Addr) {
				return r.match(layer, m)
			}
		}
		if en := r.match(layer, named); en != nil {
			return en
		}
	}
	return nil
}

// best returns the entry with the highest positive score. A tie goes to the one
// likelier to be a member, then to the newer: names and addresses are reused.
func (r *roster) best(rate func(*entry) int) *entry {
	var (
		best *entry
		top  int
	)
	for _, en := range r.entries {
		if n := rate(en); n > 0 {
			n = n<<2 | score(en.Presence == Present, en.Presence == Either)
			if n >= top {
				best, top = en, n
			}
		}
	}
	return best
}

// score reads the criteria as the bits of a number, so each outweighs all the later ones. It
// is 0 if none is met.
func score(criteria ...bool) int {
	n := 0
	for _, met := range criteria {
		n <<= 1
		if met {
			n++
		}
	}
	return n
}

// same and conflict are both false when a value is unknown.
func same[T ~string](a, b T) bool     { return a != "" && a == b }
func conflict[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

// unlessOverridden returns v, or "" if override is set.
func unlessOverridden[T ~string](v, override T) T {
	if override != "" {
		return ""
	}
	return v
}

// includes reports whether a Layer's list of kinds has a kind. An empty list has all kinds.
func includes(kinds []string, kind string) bool {
	return len(kinds) == 0 || slices.Contains(kinds, kind)
}

// tombstone reports whether a listing only records that a member has left or died.
func tombstone(layer history.Layer, m history.Member) bool {
	return m.Status == history.Left || m.Status == history.Down && layer.KeepsDead
}

// active returns the listings that are not tombstones.
func active(layer history.Layer, listed []history.Member) []history.Member {
	dead := func(m history.Member) bool { return tombstone(layer, m) }
	if !slices.ContainsFunc(listed, dead) {
		return listed
	}
	return slices.DeleteFunc(slices.Clone(listed), dead)
}

// lists reports whether a view holds the entry as an active member.
func (r *roster) lists(layer history.Layer, v *history.View, en *entry) bool {
	return slices.ContainsFunc(active(layer, v.Members), func(m history.Member) bool { return r.match(layer, m) == en })
}
