package availability

import (
	"maps"
	"math"
	"slices"

	"github.com/sunder-harness/sunder/internal/stall"

	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
)

// cluster folds a history into what could be counted on. Whatever is in doubt
// counts against the quorum, and so for the system.
type cluster struct {
	names   []string
	nodes   map[string]*node
	monitor *membership.Monitor
	// others are the groups beside the main one, such as Dgraph's zeros.
	others []history.Group
	// acting holds the steps whose effect may be there now.
	acting map[int]*history.Step
	// evicts is Rules.EvictsUnreachable, and hasVoted holds every member that a view has listed as a voter.
	evicts   bool
	hasVoted []history.Member
	// abused is set by an operator's error, after which a system promises nothing.
	abused bool
}

type node struct {
	history.Identity
	running bool
	// leaving lasts from a request to stop taking clients until the next boot.
	leaving bool
	// promoted means that a step has tried to give it a vote.
	promoted bool
	// voters holds the voters of its latest view, in each layer that tells roles.
	voters map[string][]history.Member
	// led holds its latest view that named a leader, in each layer.
	led map[string]history.View
}

func periodsOf(h *history.History) periods {
	c := &cluster{
		names: h.Header.Nodes[:min(len(h.Header.Nodes), len(shape{}.cut))], nodes: map[string]*node{},
		monitor: membership.NewMonitor(h.Header.Rules), acting: map[int]*history.Step{}, evicts: h.Header.Rules.EvictsUnreachable,
	}
	if groups := h.Header.Rules.Groups; len(groups) > 0 {
		c.others = groups[1:]
	}
	list := []period{{Span: stall.Span{From: 0, To: math.MaxInt64}}}
	for _, e := range h.Events {
		if !c.observe(e) {
			continue
		}
		if now, last := c.shape(), &list[len(list)-1]; now != last.shape {
			last.To = e.Time
			list = append(list, period{stall.Span{From: e.Time, To: math.MaxInt64}, now})
		}
	}
	return periods{c.names, list}
}

func (c *cluster) node(name string) *node {
	if c.nodes[name] == nil {
		c.nodes[name] = &node{voters: map[string][]history.Member{}, led: map[string]history.View{}}
	}
	return c.nodes[name]
}

// observe takes an event, and reports whether it may have changed the shape.
func (c *cluster) observe(e history.Event) bool {
	switch {
	case e.Identity != nil:
		c.monitor.Observe(e)
		n := c.node(e.Identity.Node)
		if e.Identity.Boot != n.Boot {
			n.running, n.leaving = true, false
			clear(n.voters)
			clear(n.led)
		}
		n.Identity = *e.Identity
	case e.Exit != nil:
		if n := c.node(e.Exit.Node); e.Exit.Boot == n.Boot {
			n.running = false
		}
	case e.Step != nil:
		c.monitor.Observe(e)
		c.step(e.Step)
	case e.View != nil:
		n := c.node(e.View.Observer)
		newLeader, newVoters := n.seeLeader(e.View), n.seeVoters(e.View)
		if newVoters {
			c.noteVoters(n.voters[e.View.Layer])
		}
		return newLeader || newVoters
	case e.Phase == history.PhaseSettle:
		clear(c.acting)
	default:
		return false
	}
	return true
}

func (n *node) seeLeader(v *history.View) (changed bool) {
	if v.Error != "" || v.Leader == "" {
		return false
	}
	changed = n.led[v.Layer].Leader != v.Leader
	n.led[v.Layer] = *v
	return changed
}

// follows reports whether the running nodes name a leader, and none of them names this node.
func (c *cluster) follows(name string) (known bool) {
	for _, observer := range c.nodes {
		for _, v := range observer.led {
			if observer.running && c.monitor.Leads(v, c.node(name).Identity) {
				return false
			}
			known = known || observer.running
		}
	}
	return known && len(c.others) == 0
}

func (n *node) seeVoters(v *history.View) (changed bool) {
	if v.Error != "" || !slices.ContainsFunc(v.Members, func(m history.Member) bool { return m.Role != "" }) {
		return false
	}
	voters := slices.DeleteFunc(slices.Clone(v.Members), func(m history.Member) bool { return m.Role != history.Voter })
	old, known := n.voters[v.Layer]
	n.voters[v.Layer] = voters
	return !known || !slices.Equal(old, voters)
}

func (c *cluster) noteVoters(voters []history.Member) {
	for _, m := range voters {
		if !slices.Contains(c.hasVoted, m) {
			c.hasVoted = append(c.hasVoted, m)
		}
	}
}

// demoted is asked about a voter of the roster that a view does not list as one. It reports
// whether the system itself has taken that vote away.
func (c *cluster) demoted(n *node) bool { return c.evicts && slices.ContainsFunc(c.hasVoted, n.is) }

func (c *cluster) step(s *history.Step) {
	if s.Outcome != history.Begin {
		delete(c.acting, s.Undoes)
		if !s.Lasts || s.Process == "" && s.Does() == history.NodeDown {
			delete(c.acting, s.ID)
		}
		return
	}
	c.acting[s.ID], c.abused = s, c.abused || s.OperatorError != ""
	if change := s.Change; change != nil && change.Action == history.Update && change.Member.Role == history.Voter {
		c.node(change.Node).promoted = true
	}
	if s.Does() == history.NodeLeaving {
		for _, name := range s.Nodes {
			c.node(name).leaving = true
		}
	}
}

func (c *cluster) setOf(names ...string) (s set) {
	for _, name := range names {
		if i := slices.Index(c.names, name); i >= 0 {
			s |= only(i)
		}
	}
	return s
}

func (c *cluster) shape() (s shape) {
	var away, unreached set
	for step := range maps.Values(c.acting) {
		switch {
		case step.Undoes != 0 || step.Does() == history.PointArmed:
		case step.Does() == history.LinksCut:
			for _, l := range step.Links {
				ends := c.setOf(l.From, l.To)
				if l.From == history.Clients || l.To == history.Clients {
					unreached |= ends
				}
				for i := range ends.all {
					s.cut[i] |= ends &^ only(i)
				}
			}
		case step.Process == "" && (step.Does() == history.NodeDown || step.Does() == history.NodeFrozen):
			away |= c.setOf(step.Nodes...)
		case step.Does() == history.NodeStalled && !slices.ContainsFunc(step.Nodes, func(name string) bool { return !c.follows(name) }):
			away |= c.setOf(step.Nodes...)
		// Any other fault leaves its node half alive. A leader that is slow or stalled, or has
		// no room, the wrong time or only some of its processes, keeps its place and holds up a healthy quorum.
		case step.Lasts || step.Does() == history.NodeStalled || step.Does() == history.NodeBusy || step.Does() == history.NodeDisturbed:
			return shape{}
		}
	}
	if c.abused {
		return shape{}
	}
	up, whole := c.countVoters(&s, away)
	for i := range up.all {
		whole = whole && s.cut[i]&up == 0
	}
	// Which server a node without a vote turns to is not known.
	s.reachable = s.fit
	if whole {
		s.reachable = up
	}
	// Any node that reaches a majority may lead, and a node that takes writes must reach the leader.
	for i := range up.all {
		if (up &^ s.cut[i]).size() > s.voters/2 {
			s.reachable &^= s.cut[i]
		}
	}
	s.reachable &^= unreached
	for _, group := range c.others {
		if !c.needQuorumOf(group, &s, up) {
			return shape{}
		}
	}
	return s
}

// needQuorumOf narrows a shape to the nodes that reach another group which a write
// needs. It reports false unless that group has a connected majority, and every
// node that could lead either group reaches it.
func (c *cluster) needQuorumOf(group history.Group, s *shape, up set) bool {
	var members set
	for _, entry := range c.monitor.Roster() {
		if entry.Presence != membership.Absent && slices.Contains(group.Kinds, c.node(entry.Node).Kind) {
			members |= c.setOf(entry.Node)
		}
	}
	// Only a node that reaches a majority of its group can lead it.
	var leaders set
	for i := range (members & up).all {
		if (members & up &^ s.cut[i]).size() > members.size()/2 {
			leaders |= only(i)
		}
	}
	voters := s.fit
	for i := range up.all {
		if s.cut[i]&leaders == 0 {
			continue
		}
		if leaders&only(i) != 0 || voters&only(i) != 0 && (voters&^s.cut[i]).size() > s.voters/2 {
			return false
		}
		s.fit, s.reachable = s.fit&^only(i), s.reachable&^only(i)
	}
	return leaders != 0
}

// countVoters fills in the voters. It returns the members that are up, and whether all are.
func (c *cluster) countVoters(s *shape, away set) (up set, whole bool) {
	whole = true
	for _, entry := range c.monitor.Roster() {
		if entry.Presence == membership.Absent {
			continue
		}
		n, slot, m := c.node(entry.Node), c.setOf(entry.Node), entry.Member
		if m.Role == history.Voter || m.Role == history.Learner && n.promoted {
			s.voters++
		}
		if entry.Presence != membership.Present || !n.running || n.leaving || slot&away != 0 || !n.is(m) {
			whole = false
			continue
		}
		up |= slot
		if m.Role == history.Voter {
			s.fit |= slot
		}
	}
	// A system may withhold a newcomer's vote. If it takes away that of a voter which is up, the
	// outage that follows is its own doing.
	for i := range s.fit.all {
		for _, voters := range c.node(c.names[i]).voters {
			s.voters = max(s.voters, len(voters))
			for j := range s.fit.all {
				if n := c.node(c.names[j]); !slices.ContainsFunc(voters, n.is) && !c.demoted(n) {
					s.fit &^= only(j)
				}
			}
		}
	}
	return up, whole
}

// is reports whether a member is this node, at its present address.
func (n *node) is(m history.Member) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	if m.ID != "" && n.ID != "" {
		return m.ID == n.ID && agree(m.Addr, n.Addr)
	}
	return agree(m.Name, n.Name) && agree(m.Addr, n.Addr)
}
