package novelty

import (
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
)

// membership follows a history, to say in what abstract state the cluster is.
type membership struct {
	nodes map[string]*node
	// open holds, by ID, the faults that are in place and the small steps that are under way.
	open map[int]*history.Step
}

type node struct {
	history.Identity
	running, serving bool
	// views holds the last answer in each layer.
	views map[string]*history.View
}

func newMembership() *membership {
	return &membership{nodes: map[string]*node{}, open: map[int]*history.Step{}}
}

func (m *membership) observe(e history.Event) {
	switch {
	case e.Identity != nil:
		if n := m.nodes[e.Identity.Node]; n == nil || n.Boot != e.Identity.Boot {
			m.nodes[e.Identity.Node] = &node{running: true, views: map[string]*history.View{}}
		}
		m.nodes[e.Identity.Node].Identity = *e.Identity
	case e.Exit != nil && m.nodes[e.Exit.Node] != nil:
		m.nodes[e.Exit.Node].running = false
	case e.Serve != nil && m.nodes[e.Serve.Node] != nil:
		m.nodes[e.Serve.Node].serving = e.Serve.Error == ""
	case e.View != nil && e.View.Error == "" && m.nodes[e.View.Observer] != nil:
		m.nodes[e.View.Observer].views[e.View.Layer] = e.View
	case e.Step != nil:
		m.step(e.Step)
	}
}

func (m *membership) step(s *history.Step) {
	switch {
	case s.Outcome == history.Begin && (s.Fault || s.Parent != 0):
		m.open[s.ID] = s
	case s.Outcome == history.OK && s.Lasts:
	case s.Outcome != history.Begin:
		delete(m.open, s.ID)
		delete(m.open, s.Undoes)
	}
}

// leads reports whether a node takes itself for a leader.
func (m *membership) leads(name string) bool {
	n := m.nodes[name]
	if n == nil {
		return false
	}
	for _, v := range n.views {
		if v.Leader != "" && (v.Leader == n.ID || v.Leader == n.Name) {
			return true
		}
	}
	return false
}

// state lists the conditions that some node is in, such as "follower lagging links-cut; leader".
// How many nodes are in each is left out, or every size of cluster would be news.
func (m *membership) state() string {
	var conditions []string
	for _, n := range m.nodes {
		conditions = append(conditions, m.condition(n))
	}
	return strings.Join(distinct(conditions), "; ")
}

func (m *membership) condition(n *node) string {
	var words []string
	for _, s := range m.open {
		switch {
		case !slices.Contains(s.Nodes, n.Node):
		case s.Does() != "":
			words = append(words, string(s.Does()))
		case s.Parent != 0:
			words = append(words, "amid-"+s.Verb)
		}
	}
	role := "follower"
	switch {
	case !n.running:
		role = "down"
	case m.leads(n.Node):
		role = "leader"
	}
	if n.running {
		words = append(words, m.opinions(n)...)
	}
	return strings.TrimSpace(strings.Join(append([]string{n.Kind, role}, distinct(words)...), " "))
}

// opinions says how a node's views differ from those of a cluster at rest.
func (m *membership) opinions(n *node) (words []string) {
	if !n.serving {
		words = append(words, "not-serving")
	}
	for layer, v := range n.views {
		if v.Leader == "" && v.Term > 0 {
			words = append(words, "leaderless")
		}
		for _, other := range m.nodes {
			theirs := other.views[layer]
			if theirs == nil || !other.running {
				continue
			}
			if theirs.Term > v.Term {
				words = append(words, "lagging")
			}
			if len(theirs.Members) > len(v.Members) {
				words = append(words, "lists-fewer")
			}
		}
		for _, member := range v.Members {
			if member.Status != history.Alive {
				words = append(words, "lists-"+string(member.Status))
			}
			if member.Role == history.Learner {
				words = append(words, "lists-learner")
			}
		}
	}
	return words
}
