package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// seat is a roster entry at one moment, with the node that runs as it. A member
// that is listed but was never added gets a seat too, with no Presence.
type seat struct {
	entry
	// source is the live entry that this is a copy of.
	source *entry
	// holder is nil if the member never started or its slot has moved on.
	holder *node
	// attended means that the holder runs, and cloned that a copy of it does.
	attended, cloned bool
	// evictable means that the system may drop the member while it is unattended.
	evictable bool
	// ambiguous means that another entry has the same name.
	ambiguous bool
}

func (m *Monitor) seats() []*seat {
	seats := make([]*seat, len(m.roster.entries))
	for i, en := range m.roster.entries {
		seats[i] = &seat{entry: *en, source: en, evictable: m.rules.EvictsUnreachable}
		seats[i].ambiguous = slices.ContainsFunc(m.roster.entries, func(o *entry) bool {
			return o != en && o.Member.Name == en.Member.Name
		})
	}
	var clones []*node
	for _, n := range m.nodes {
		if n.CloneOf != "" {
			clones = append(clones, n)
		} else if st := m.seatOf(seats, n); st != nil && (st.holder == nil || n.started.Index > st.holder.started.Index) {
			st.holder, st.attended = n, n.running()
		}
	}
	for _, n := range clones {
		st := m.seatOf(seats, n)
		if st == nil || !n.running() {
			continue
		}
		st.cloned = true
		// A system that admits one node per ID cannot know which is the original.
		if m.rules.ServingAdmits && n.serving() && (st.holder == nil || !st.holder.serving()) {
			st.holder, st.attended = n, true
		}
	}
	return seats
}

func (m *Monitor) seatOf(seats []*seat, n *node) *seat {
	if i := slices.Index(m.roster.entries, m.roster.entryOf(n.Identity)); i >= 0 {
		return seats[i]
	}
	return nil
}

func (st *seat) stranger() bool { return st.Presence == "" }

// gone reports whether the member is in doubt and no node runs as it.
func (st *seat) gone() bool { return st.Presence == Either && !st.attended && !st.cloned }

func (st *seat) required(layer history.Layer) bool {
	return st.Presence == Present && includes(layer.Kinds, st.Kind) && (st.attended || !layer.KeepsDead && !st.evictable)
}

// label names the member in sentences and tables.
func (st *seat) label() string {
	name := cmp.Or(st.Member.Name, st.Node, st.Member.Addr, shortID(st.Member.ID))
	if (st.ambiguous || st.stranger()) && st.Member.ID != "" && name != shortID(st.Member.ID) {
		return fmt.Sprintf("%s (%s)", name, shortID(st.Member.ID))
	}
	return name
}
