package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

var singleLeader = property{
	name:     "single-leader",
	applies:  func(m *Monitor) bool { return len(m.led) > 0 },
	holds:    "no two leaders shared a term, and all nodes followed one leader",
	problems: leaderProblems,
	watch: func() watcher {
		return &termWatcher{claims: map[nodeLayer]history.Event{}, reigns: map[layerTerm]reign{}}
	},
}

const kindChurn = "leader-churn"

// followers returns the opinions that name a leader, grouped by it, and those
// that should name one and do not.
func (p *panel) followers() (camps [][]opinion, leaderless []opinion) {
	able, _ := split(p.opinions, func(o opinion) bool { return o.knowsLeaders })
	led, leaderless := split(able, func(o opinion) bool { return o.event.View.Leader != "" })
	return group(led, func(o opinion) string { return o.event.View.Leader }), leaderless
}

// noteElections marks the layers that agree on another leader than they last did.
func (s *scene) noteElections(leaders map[string]string) {
	for _, p := range s.panels {
		camps, leaderless := p.followers()
		if len(camps) != 1 || len(leaderless) > 0 || len(p.silent) > 0 {
			continue
		}
		leader := camps[0][0].event.View.Leader
		if leaders[p.Name] != leader {
			p.deposed, leaders[p.Name] = leaders[p.Name], leader
		}
	}
}

func leaderProblems(s *scene) []problem {
	var problems []problem
	for _, p := range s.panels {
		camps, leaderless := p.followers()
		leader := func(camp int) string { return s.nameOf(camps[camp][0].event.View.Leader) }
		add := func(kind string, witnesses []opinion, what, detail string) {
			found := problem{kind: kind, what: what, detail: detail, fleeting: true, panel: p}
			for _, o := range witnesses {
				found.witness(o.name(), o.event.View.Began, o.event)
			}
			problems = append(problems, found)
		}
		if p.deposed != "" {
			add(kindChurn, camps[0], "leadership is still changing", fmt.Sprintf(", from %s to %s", s.nameOf(p.deposed), leader(0)))
		}
		if n := len(leaderless); n > 0 {
			add("no-leader", leaderless, fmt.Sprintf("%s %s no leader", list(names(leaderless)), verb(n, "knows", "know")), "")
		}
		if len(camps) > 1 {
			follow := func(camp int) string {
				return fmt.Sprintf("%s %s %s", list(names(camps[camp])), verb(len(camps[camp]), "follows", "follow"), leader(camp))
			}
			add("leaders-differ", camps[1], follow(1), "; "+follow(0))
		}
	}
	return problems
}

func (s *scene) nameOf(id string) string {
	if i := slices.IndexFunc(s.seats, func(st *seat) bool { return st.Member.ID == id }); i >= 0 {
		return s.seats[i].label()
	}
	return shortID(id)
}

type nodeLayer struct{ node, layer string }

type layerTerm struct {
	layer string
	term  uint64
}

// reign is a node's claim to lead, made in two consecutive views.
type reign struct{ first, second history.Event }

// termWatcher looks for two leaders in one term. A view's leader and term may
// be read apart, but a node that says "I lead in term 5" twice did lead in it:
// one reading of the leader lies between two of the term.
type termWatcher struct {
	claims map[nodeLayer]history.Event
	reigns map[layerTerm]reign
	found  outcome
}

func (w *termWatcher) observe(m *Monitor, e history.Event) {
	v := e.View
	if v == nil || v.Error != "" || w.found.status != "" {
		return
	}
	n, source := m.node(v.Observer), nodeLayer{v.Observer, v.Layer}
	before := w.claims[source]
	delete(w.claims, source)
	if n == nil || !n.ranSince(v.Began) || v.Term == 0 || !same(v.Leader, cmp.Or(n.ID, n.Name)) {
		return
	}
	w.claims[source] = e
	if before.View == nil || before.View.Term != v.Term || before.View.Leader != v.Leader || !n.ranSince(before.View.Began) {
		return
	}
	term := layerTerm{v.Layer, v.Term}
	rival, ok := w.reigns[term]
	if !ok {
		w.reigns[term] = reign{before, e}
	} else if other := rival.first.View; other.Leader != v.Leader {
		w.found = broken(finding{sudden: true, Finding: checkers.Finding{
			Kind:     "two-leaders",
			Summary:  fmt.Sprintf("%s and %s both claim to lead %s in term %d", other.Observer, v.Observer, v.Layer, v.Term),
			Nodes:    []string{other.Observer, v.Observer},
			From:     rival.first.Time,
			To:       e.Time,
			Evidence: []int{rival.first.Index, rival.second.Index, before.Index, e.Index},
			Table:    m.tableOf(v.Layer),
		}})
	}
}

func (w *termWatcher) outcome(*audit) outcome { return w.found }
