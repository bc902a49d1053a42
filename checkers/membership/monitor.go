package membership

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// Monitor follows a history event by event, as the Checker does, so that a run can ask how the
// cluster is now. Its memory grows with the number of identities, not of events. It is not
// safe for concurrent use.
type Monitor struct {
	rules  history.Rules
	roster roster
	// nodes are in the order of their first start.
	nodes []*node
	now   time.Duration
	// namedLeader holds each pair of a layer and a kind of node for which a view has ever named a leader.
	namedLeader map[layerKind]bool

	// healed is the time of the latest PhaseSettle or PhaseJoined, and hasHealed means that
	// there was one. settling is true from then until the next phase. hold is how long the
	// cluster must stay calm in that time.
	healed, hold        time.Duration
	hasHealed, settling bool
	// leaders holds the last leader that each layer agreed on while settling.
	leaders map[string]string
	// calm means that nothing has been wrong or unobserved since calmSince.
	calm      bool
	calmSince time.Duration
}

type layerKind struct{ layer, kind string }

// NewMonitor returns a Monitor that has seen nothing yet.
func NewMonitor(rules history.Rules) *Monitor {
	return &Monitor{rules: rules, namedLeader: map[layerKind]bool{}, leaders: map[string]string{}}
}

// Observe takes the next event. It keeps the latest views, which the caller
// must not change afterwards.
func (m *Monitor) Observe(e history.Event) { m.fold(e) }

// fold takes an event and, while the cluster is settling, returns the snapshot that it leads to.
func (m *Monitor) fold(e history.Event) *snapshot {
	m.now = e.Time
	switch {
	case e.View != nil:
		m.view(e)
	case e.Serve != nil:
		if n := m.currentNode(e.Serve.Node, e.Serve.Began); n != nil {
			n.hasServed = n.hasServed || e.Serve.Error == ""
			n.serves.add(e, longestGap(m.rules))
		}
	case e.Step != nil:
		m.roster.step(e)
		m.inferKinds()
	case e.Identity != nil:
		m.identity(e)
	case e.Exit != nil:
		if n := m.node(e.Exit.Node); n != nil && n.running() && e.Exit.Boot >= n.Boot {
			n.exit = e
			n.forget()
		}
	case e.Phase != "":
		m.phase(e)
	default:
		return nil
	}
	if !m.settling {
		return nil
	}
	s := m.snapshot()
	s.noteElections(m.leaders)
	s.assess()
	calm := len(s.problems) == 0 && s.observationGap(func(f *feed) bool { return f.count > 0 }) == ""
	if calm && !m.calm {
		m.calmSince = e.Time
	}
	m.calm = calm
	return s
}

func (m *Monitor) phase(e history.Event) {
	m.settling = e.Phase == history.PhaseSettle || e.Phase == history.PhaseJoined
	if !m.settling {
		return
	}
	m.healed, m.hold, m.hasHealed, m.calm = e.Time, holdFor(m.rules, e.Phase), true, false
	for _, n := range m.nodes {
		n.forget()
	}
}

// holdFor is how long the eventual properties must hold in a phase of settling. After the
// final join there is no fault to recover from, so half a window is enough.
func holdFor(r history.Rules, phase history.Phase) time.Duration {
	if phase == history.PhaseJoined {
		return r.Window / 2
	}
	return r.Window
}

func (m *Monitor) identity(e history.Event) {
	n := m.node(e.Identity.Node)
	if n == nil {
		n = &node{started: e, views: map[string]*feed{}, dropped: map[drop]int{}}
		for _, layer := range m.rules.Layers {
			n.views[layer.Name] = &feed{}
		}
		m.nodes = append(m.nodes, n)
	}
	if e.Identity.Boot < n.Boot {
		return
	}
	n.become(e)
	m.roster.identify(n.Identity)
	m.inferKinds()
}

// inferKinds gives each entry that has no kind the kind of its node.
func (m *Monitor) inferKinds() {
	for _, en := range m.roster.entries {
		if n := m.node(en.Node); n != nil && en.Kind == "" {
			en.Kind = n.Kind
		}
	}
}

func (m *Monitor) view(e history.Event) {
	v := e.View
	n := m.currentNode(v.Observer, v.Began)
	layer, ok := m.layer(v.Layer)
	if n == nil || !ok {
		return
	}
	n.views[v.Layer].add(e, longestGap(m.rules))
	if v.Error != "" {
		return
	}
	if v.Leader != "" {
		m.namedLeader[layerKind{v.Layer, n.Kind}] = true
	}
	m.noteDrops(n, layer, e)
}

// currentNode returns the node that made an observation, or nil if the observation began
// before the node's current boot or before the heal.
func (m *Monitor) currentNode(name string, began time.Duration) *node {
	if n := m.node(name); n != nil && n.ranSince(began) && began >= m.healed {
		return n
	}
	return nil
}

func (m *Monitor) node(name string) *node {
	for _, n := range m.nodes {
		if n.Node == name {
			return n
		}
	}
	return nil
}

func (m *Monitor) layer(name string) (history.Layer, bool) {
	for _, layer := range m.rules.Layers {
		if layer.Name == name {
			return layer, true
		}
	}
	return history.Layer{Name: name}, false
}

// Trouble is empty if, right now, every node that should be up serves and has
// answered in each of its layers, and every eventual property holds. Otherwise
// it is one short phrase. It works in any phase.
func (m *Monitor) Trouble() string {
	s := m.snapshot()
	if s.assess(); len(s.problems) > 0 {
		return s.problems[0].what
	}
	return s.observationGap(func(f *feed) bool {
		return f.count > 0 && f.last == f.answer && m.now-f.answer.Time <= longestGap(m.rules)
	})
}

// Settled reports whether the wait after PhaseSettle is over: the eventual
// properties have been seen to hold without a break for Rules.Window, or
// Deadline and Window have both passed. After PhaseJoined, half a window does.
func (m *Monitor) Settled(now time.Duration) bool {
	r := m.rules
	switch {
	case !m.hasHealed:
		return false
	case now-m.healed >= r.Deadline+m.hold:
		return true
	case !m.calm || now-m.calmSince < m.hold:
		return false
	}
	// This asks for more than the Checker does, because the Checker judges a slightly later
	// moment and must come to the same answer.
	return m.snapshot().observationGap(func(f *feed) bool { return f.covers(now-m.hold, now-longestGap(r)/2) }) == ""
}

// Roster returns the expected membership, oldest identity first.
func (m *Monitor) Roster() []Entry {
	entries := make([]Entry, len(m.roster.entries))
	for i, en := range m.roster.entries {
		entries[i] = en.Entry
	}
	return entries
}

// Match returns the position in Roster of the identity that a member of a view
// stands for, or -1. The ID decides where both have one, else the name, else
// the address.
func (m *Monitor) Match(layer string, listed history.Member) int {
	l, _ := m.layer(layer)
	return slices.Index(m.roster.entries, m.roster.match(l, listed))
}

// Describes reports whether a member of a view stands for the node with an identity.
func (m *Monitor) Describes(layer string, listed history.Member, id history.Identity) bool {
	l, _ := m.layer(layer)
	if en := m.roster.entryOf(id); en != nil {
		return m.roster.match(l, listed) == en
	}
	return same(listed.ID, id.ID) || !conflict(listed.ID, id.ID) && same(listed.Name, id.Name)
}

// Leads reports whether a view names the node with an identity as its leader.
func (m *Monitor) Leads(v history.View, id history.Identity) bool {
	l, _ := m.layer(v.Layer)
	leader, own := m.roster.leader(l, &v), m.roster.entryOf(id)
	if leader != nil && own != nil {
		return leader == own
	}
	return same(v.Leader, id.ID) || same(v.Leader, id.Name)
}

// MustServe lists the running nodes that a settled cluster must serve through.
func (m *Monitor) MustServe() []history.Identity {
	var nodes []history.Identity
	for _, em := range m.snapshot().up {
		if em.running && em.mustServe() {
			nodes = append(nodes, em.holder.Identity)
		}
	}
	return nodes
}

// Conforms reports whether a settled cluster may list a member like this.
func (m *Monitor) Conforms(layer string, listed history.Member) bool {
	l, _ := m.layer(layer)
	i := m.Match(layer, listed)
	if i < 0 {
		return tombstone(l, listed)
	}
	em, one := m.expectedMembers()[i], []history.Member{listed}
	if tombstone(l, listed) && em.misplaced(listed).kind != "" {
		return true // a tombstone may have the member's former name or address
	}
	return em.rosterFlaw(l, one).kind == "" && em.stuckFlaw(l, one).kind == ""
}

// Required reports whether a settled cluster must list, in a layer, the
// identity at position i of Roster.
func (m *Monitor) Required(layer string, i int) bool {
	l, _ := m.layer(layer)
	return m.expectedMembers()[i].required(l)
}
