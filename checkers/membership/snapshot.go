package membership

import (
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// snapshot is the cluster at one moment: who should be a member, who should be
// up, and what those nodes last said. Eventual properties are functions of it.
type snapshot struct {
	now      time.Duration
	expected []*expectedMember
	// up holds the expected members whose nodes should be up.
	up       []*expectedMember
	layers   []*layerViews
	problems []problem
}

// layerViews is a layer with the latest views of it from the nodes that should be up.
type layerViews struct {
	history.Layer
	opinions []opinion
	// silent are the observers with no answer, or only a stale one.
	silent []string
	// deposed is the former leader, in the one snapshot that first agrees on a new one.
	deposed string
}

// opinion is an observer's latest answer, with its listings sorted by the member that they stand for.
type opinion struct {
	observer *node
	event    history.Event
	listed   map[*expectedMember][]history.Member
	// knowsLeaders means that nodes of the observer's kind are expected to name a leader in this layer.
	knowsLeaders bool
	// leader is nil if the view names none, or one that is not in the roster.
	leader *expectedMember
}

func (o opinion) name() string { return o.event.View.Observer }

func (m *Monitor) snapshot() *snapshot {
	s := &snapshot{now: m.now, expected: m.expectedMembers()}
	for _, em := range s.expected {
		if em.holder != nil && em.Presence == Present || em.running && em.Presence == Either && m.listedByAll(s.expected, em) {
			s.up = append(s.up, em)
		}
	}
	for _, layer := range m.rules.Layers {
		lv := &layerViews{Layer: layer}
		for _, em := range s.up {
			n := em.holder
			if !includes(layer.Observers, n.Kind) {
				continue
			}
			f := n.views[layer.Name]
			if f.count == 0 || m.now-f.answer.Time > longestGap(m.rules) {
				lv.silent = append(lv.silent, n.Node)
			}
			if f.count > 0 {
				lv.opinions = append(lv.opinions, m.opinion(s, layer, f.answer))
			}
		}
		s.layers = append(s.layers, lv)
	}
	return s
}

// listedByAll reports whether all the running, definite members list a member that is in doubt.
func (m *Monitor) listedByAll(expected []*expectedMember, doubtful *expectedMember) bool {
	listed := false
	for _, em := range expected {
		if em.Presence != Present || !em.running {
			continue
		}
		for _, layer := range m.rules.Layers {
			v := em.holder.views[layer.Name].answer.View
			if v == nil || !includes(layer.Kinds, doubtful.Kind) || layer.Replicas > 0 {
				continue
			}
			if !m.roster.lists(layer, v, doubtful.source) {
				return false
			}
			listed = true
		}
	}
	return listed
}

func (m *Monitor) opinion(s *snapshot, layer history.Layer, e history.Event) opinion {
	n := m.node(e.View.Observer)
	o := opinion{observer: n, event: e, listed: map[*expectedMember][]history.Member{}, knowsLeaders: layer.HasLeader || m.namedLeader[layerKind{layer.Name, n.Kind}]}
	if i := slices.Index(m.roster.entries, m.roster.leader(layer, e.View)); i >= 0 {
		o.leader = s.expected[i]
	}
	for _, member := range e.View.Members {
		var em *expectedMember
		if i := slices.Index(m.roster.entries, m.roster.match(layer, member)); i >= 0 {
			em = s.expected[i]
		} else if tombstone(layer, member) {
			continue
		} else {
			em = s.addNeverAdded(member)
		}
		o.listed[em] = append(o.listed[em], member)
	}
	return o
}

func (s *snapshot) addNeverAdded(m history.Member) *expectedMember {
	for _, em := range s.expected {
		k := em.Member
		if em.neverAdded() && (same(k.ID, m.ID) || !conflict(k.ID, m.ID) && !conflict(k.Name, m.Name) && !conflict(k.Addr, m.Addr)) {
			return em
		}
	}
	em := &expectedMember{entry: entry{Entry: Entry{Member: m}}}
	s.expected = append(s.expected, em)
	return em
}

// assess finds the problems, those of the likeliest cause first.
func (s *snapshot) assess() {
	for _, p := range baseProperties {
		if p.problems == nil {
			continue
		}
		for _, found := range p.problems(s) {
			found.property = p.name
			if found.views != nil && len(s.layers) > 1 {
				found.fingerprint = found.views.Name
			}
			s.problems = append(s.problems, found)
		}
	}
}

// observationGap describes the first feed of requests or views that should have answers and
// fails ok. It is empty if there is none.
func (s *snapshot) observationGap(ok func(*feed) bool) string {
	if lack := s.requestGap(ok); lack != "" {
		return lack
	}
	return s.viewGap(ok)
}

const nobodyUp = "no node is known to be a member"

func (s *snapshot) requestGap(ok func(*feed) bool) string {
	if len(s.up) == 0 {
		return nobodyUp
	}
	for _, em := range s.up {
		if em.mustServe() && !ok(&em.holder.serves) {
			return "too few requests went through " + em.holder.Node
		}
	}
	return ""
}

func (s *snapshot) viewGap(ok func(*feed) bool) string {
	if len(s.up) == 0 {
		return nobodyUp
	}
	for _, lv := range s.layers {
		for _, em := range s.up {
			n := em.holder
			f := n.views[lv.Name]
			switch {
			case !includes(lv.Observers, n.Kind) || ok(f):
			case f.last.View != nil && f.last.View.Error != "":
				return fmt.Sprintf("%s gives no view of %s: %s", n.Node, lv.Name, text.Quote(f.last.View.Error))
			default:
				return fmt.Sprintf("too few views of %s came from %s", lv.Name, n.Node)
			}
		}
	}
	return ""
}

// excuse says why the system cannot be blamed for this snapshot, if it cannot.
func (s *snapshot) excuse() string {
	for _, em := range s.up {
		switch x := em.holder.exit.Exit; {
		case em.running:
		case x.OutOfMemory:
			return x.Node + " ran out of memory"
		case x.Permit != "":
			return fmt.Sprintf("%s is a member, but was left down after a permitted exit (%s)", x.Node, x.Permit)
		}
	}
	return ""
}
