package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// expectedMember is a roster entry at one moment, with the node that runs as it. A member
// that is listed but was never added gets one too, with no Presence.
type expectedMember struct {
	entry
	// source is the live entry that this is a copy of.
	source *entry
	// holder is the node that runs, or last ran, as the member. It is nil if the member never
	// started, or if its slot now holds another identity.
	holder *node
	// running means that the holder runs, and cloned that a clone of the member runs.
	running, cloned bool
	// evictable means that the system may drop the member while it is not running.
	evictable bool
	// ambiguous means that another entry has the same name.
	ambiguous bool
}

func (m *Monitor) expectedMembers() []*expectedMember {
	expected := make([]*expectedMember, len(m.roster.entries))
	for i, en := range m.roster.entries {
		expected[i] = &expectedMember{entry: *en, source: en, evictable: m.rules.EvictsUnreachable}
		expected[i].ambiguous = slices.ContainsFunc(m.roster.entries, func(o *entry) bool {
			return o != en && o.Member.Name == en.Member.Name
		})
	}
	var clones []*node
	for _, n := range m.nodes {
		if n.CloneOf != "" {
			clones = append(clones, n)
		} else if em := m.expectedAs(expected, n); em != nil && (em.holder == nil || n.started.Index > em.holder.started.Index) {
			em.holder, em.running = n, n.running()
		}
	}
	for _, n := range clones {
		em := m.expectedAs(expected, n)
		if em == nil || !n.running() {
			continue
		}
		em.cloned = true
		// A system that admits one node per ID cannot know which is the original.
		if m.rules.ServingAdmits && n.serving() && (em.holder == nil || !em.holder.serving()) {
			em.holder, em.running = n, true
		}
	}
	return expected
}

func (m *Monitor) expectedAs(expected []*expectedMember, n *node) *expectedMember {
	if i := slices.Index(m.roster.entries, m.roster.entryOf(n.Identity)); i >= 0 {
		return expected[i]
	}
	return nil
}

func (em *expectedMember) neverAdded() bool { return em.Presence == "" }

// gone reports whether the member is in doubt and no node runs as it.
func (em *expectedMember) gone() bool { return em.Presence == Either && !em.running && !em.cloned }

func (em *expectedMember) required(layer history.Layer) bool {
	return em.Presence == Present && includes(layer.Kinds, em.Kind) && layer.Replicas == 0 && (em.running || !layer.KeepsDead && !em.evictable)
}

// label names the member in sentences and tables.
func (em *expectedMember) label() string {
	name := cmp.Or(em.Member.Name, em.Node, em.Member.Addr, shortID(em.Member.ID))
	if (em.ambiguous || em.neverAdded()) && em.Member.ID != "" && name != shortID(em.Member.ID) {
		return fmt.Sprintf("%s (%s)", name, shortID(em.Member.ID))
	}
	return name
}
