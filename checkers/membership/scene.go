package membership

import (
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// scene is the cluster at one moment: who should be a member, who should be
// up, and what those nodes last said. Eventual properties are functions of it.
type scene struct {
	now   time.Duration
	seats []*seat
	// up holds the seats whose nodes should be up.
	up       []*seat
	panels   []*panel
	problems []problem
}

// panel is a layer with the opinions that count in it.
type panel struct {
	history.Layer
	opinions []opinion
	// silent are the observers with no answer, or only a stale one.
	silent []string
	// deposed is the former leader, in the one scene that first agrees on a new one.
	deposed string
}

// opinion is an observer's latest answer, sorted by seat.
type opinion struct {
	observer *node
	event    history.Event
	listed   map[*seat][]history.Member
	// knowsLeaders means that its kind of node tells a leader in this layer.
	knowsLeaders bool
	// leader is nil if the view names none, or one that is not in the roster.
	leader *seat
}

func (o opinion) name() string { return o.event.View.Observer }

func (m *Monitor) scene() *scene {
	s := &scene{now: m.now, seats: m.seats()}
	for _, st := range s.seats {
		if st.holder != nil && st.Presence == Present || st.attended && st.Presence == Either && m.settledOn(s.seats, st) {
			s.up = append(s.up, st)
		}
	}
	for _, layer := range m.rules.Layers {
		p := &panel{Layer: layer}
		for _, st := range s.up {
			n := st.holder
			if !includes(layer.Observers, n.Kind) {
				continue
			}
			f := n.views[layer.Name]
			if f.count == 0 || m.now-f.answer.Time > longestGap(m.rules) {
				p.silent = append(p.silent, n.Node)
			}
			if f.count > 0 {
				p.opinions = append(p.opinions, m.opinion(s, layer, f.answer))
			}
		}
		s.panels = append(s.panels, p)
	}
	return s
}

// settledOn reports whether the definite members all list one that is in doubt.
func (m *Monitor) settledOn(seats []*seat, doubtful *seat) bool {
	listed := false
	for _, st := range seats {
		if st.Presence != Present || !st.attended {
			continue
		}
		for _, layer := range m.rules.Layers {
			v := st.holder.views[layer.Name].answer.View
			if v == nil || !includes(layer.Kinds, doubtful.Kind) {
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

func (m *Monitor) opinion(s *scene, layer history.Layer, e history.Event) opinion {
	n := m.node(e.View.Observer)
	o := opinion{observer: n, event: e, listed: map[*seat][]history.Member{}, knowsLeaders: layer.HasLeader || m.led[layerKind{layer.Name, n.Kind}]}
	if i := slices.Index(m.roster.entries, m.roster.leader(layer, e.View)); i >= 0 {
		o.leader = s.seats[i]
	}
	for _, member := range e.View.Members {
		var st *seat
		if i := slices.Index(m.roster.entries, m.roster.match(layer, member)); i >= 0 {
			st = s.seats[i]
		} else if tombstone(layer, member) {
			continue
		} else {
			st = s.strangerSeat(member)
		}
		o.listed[st] = append(o.listed[st], member)
	}
	return o
}

func (s *scene) strangerSeat(m history.Member) *seat {
	for _, st := range s.seats {
		k := st.Member
		if st.stranger() && (same(k.ID, m.ID) || !conflict(k.ID, m.ID) && !conflict(k.Name, m.Name) && !conflict(k.Addr, m.Addr)) {
			return st
		}
	}
	st := &seat{entry: entry{Entry: Entry{Member: m}}}
	s.seats = append(s.seats, st)
	return st
}

// assess finds the problems, those of the likeliest cause first.
func (s *scene) assess() {
	for _, p := range ofViews {
		if p.problems == nil {
			continue
		}
		for _, found := range p.problems(s) {
			found.property = p.name
			if found.panel != nil && len(s.panels) > 1 {
				found.fingerprint = found.panel.Name
			}
			s.problems = append(s.problems, found)
		}
	}
}

// unheard names the first feed, of those that should flow, that is not ok.
func (s *scene) unheard(ok func(*feed) bool) string {
	if lack := s.unserved(ok); lack != "" {
		return lack
	}
	return s.unviewed(ok)
}

const nobodyUp = "no node is known to be a member"

func (s *scene) unserved(ok func(*feed) bool) string {
	if len(s.up) == 0 {
		return nobodyUp
	}
	for _, st := range s.up {
		if st.mustServe() && !ok(&st.holder.serves) {
			return "too few requests went through " + st.holder.Node
		}
	}
	return ""
}

func (s *scene) unviewed(ok func(*feed) bool) string {
	if len(s.up) == 0 {
		return nobodyUp
	}
	for _, p := range s.panels {
		for _, st := range s.up {
			n := st.holder
			f := n.views[p.Name]
			switch {
			case !includes(p.Observers, n.Kind) || ok(f):
			case f.last.View != nil && f.last.View.Error != "":
				return fmt.Sprintf("%s gives no view of %s: %s", n.Node, p.Name, text.Quote(f.last.View.Error))
			default:
				return fmt.Sprintf("too few views of %s came from %s", p.Name, n.Node)
			}
		}
	}
	return ""
}

// excuse says why the system cannot be blamed for this scene, if it cannot.
func (s *scene) excuse() string {
	for _, st := range s.up {
		switch x := st.holder.exit.Exit; {
		case st.attended:
		case x.OutOfMemory:
			return x.Node + " ran out of memory"
		case x.Permit != "":
			return fmt.Sprintf("%s is a member, but was left down after a permitted exit (%s)", x.Node, x.Permit)
		}
	}
	return ""
}
