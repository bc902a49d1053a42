package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

var singleLeader = property{
	name: "single-leader",
	applies: func(m *Monitor) bool {
		return len(m.namedLeader) > 0 || slices.ContainsFunc(m.rules.Layers, func(l history.Layer) bool { return l.HasLeader })
	},
	holds:    "all nodes followed one member as their leader",
	problems: leaderProblems,
	watch: func() watcher {
		return &termWatcher{claims: map[nodeLayer]history.Event{}, leaders: map[layerTerm]leadership{}, terms: newTermHistory()}
	},
}

const kindChurn = "leader-churn"

// leaderName names the observer's leader. It is the same for all who follow one member,
// whether they call it by ID, name or address.
func (o opinion) leaderName() string {
	if o.leader != nil {
		return o.leader.label()
	}
	return shortID(o.event.View.Leader)
}

// followers returns the opinions that name a leader, grouped by it, and those
// that should name one and do not.
func (lv *layerViews) followers() (groups [][]opinion, leaderless []opinion) {
	able, _ := split(lv.opinions, func(o opinion) bool { return o.knowsLeaders })
	led, leaderless := split(able, func(o opinion) bool { return o.event.View.Leader != "" })
	return group(led, opinion.leaderName), leaderless
}

// noteElections sets deposed in each layer whose nodes now agree on a different leader than
// they last agreed on.
func (s *snapshot) noteElections(leaders map[string]string) {
	for _, lv := range s.layers {
		groups, leaderless := lv.followers()
		if len(groups) != 1 || len(leaderless) > 0 || len(lv.silent) > 0 {
			continue
		}
		leader := groups[0][0].leaderName()
		if leaders[lv.Name] != leader {
			lv.deposed, leaders[lv.Name] = leaders[lv.Name], leader
		}
	}
}

func leaderProblems(s *snapshot) []problem {
	var problems []problem
	for _, lv := range s.layers {
		groups, leaderless := lv.followers()
		leader := func(g int) string { return groups[g][0].leaderName() }
		add := func(kind string, witnesses []opinion, what, detail string) {
			found := problem{kind: kind, what: what, detail: detail, transient: true, views: lv}
			for _, o := range witnesses {
				found.witness(o.name(), o.event.View.Began, o.event)
			}
			problems = append(problems, found)
		}
		if lv.deposed != "" {
			add(kindChurn, groups[0], "leadership is still changing", fmt.Sprintf(", from %s to %s", lv.deposed, leader(0)))
		}
		if n := len(leaderless); n > 0 {
			add("no-leader", leaderless, fmt.Sprintf("%s %s no leader", text.List(names(leaderless)), singularOrPlural(n, "knows", "know")), "")
		}
		follow := func(g int) string {
			return fmt.Sprintf("%s %s %s", text.List(names(groups[g])), singularOrPlural(len(groups[g]), "follows", "follow"), leader(g))
		}
		if len(groups) > 1 {
			add("leaders-differ", groups[1], follow(1), "; "+follow(0))
		}
		for i, g := range groups {
			switch em := g[0].leader; {
			case em == nil || em.Presence == Absent:
				add("leader-not-member", g, follow(i), ", and it is not a member")
			case em.gone():
				add("leader-not-member", g, follow(i), ", and it is lost")
			case slices.ContainsFunc(g[0].listed[em], func(m history.Member) bool { return m.Role == history.Learner }):
				add("leader-has-no-vote", g, follow(i), ", and it is a learner")
			}
		}
		if climbing, _ := split(lv.opinions, opinion.termMoved); len(climbing) > 0 {
			o := climbing[0]
			add("term-climbs", climbing, "the term is still changing",
				fmt.Sprintf(": on %s it went from %d to %d under the same leader", o.name(), o.previous().Term, o.event.View.Term))
		} else if behind, newest := behindInTerm(groups); len(behind) > 0 {
			o := behind[0]
			add("terms-differ", append(behind, newest), fmt.Sprintf("%s is still in term %d", o.name(), o.event.View.Term),
				fmt.Sprintf(", while %s is in term %d under the same leader", newest.name(), newest.event.View.Term))
		}
	}
	return problems
}

// behindInTerm applies when all observers follow one leader. It returns the opinion with the
// highest term, and those with a lower one.
func behindInTerm(groups [][]opinion) (behind []opinion, newest opinion) {
	if len(groups) != 1 {
		return nil, newest
	}
	newest = slices.MaxFunc(groups[0], func(a, b opinion) int { return cmp.Compare(a.event.View.Term, b.event.View.Term) })
	behind, _ = split(groups[0], func(o opinion) bool { return o.event.View.Term != 0 && o.event.View.Term < newest.event.View.Term })
	return behind, newest
}

// previous is the observer's answer before this one, or nil.
func (o opinion) previous() *history.View { return o.observer.views[o.event.View.Layer].before.View }

// termMoved reports a new term with no new leader, which a cluster at rest has no reason for.
func (o opinion) termMoved() bool {
	was, now := o.previous(), o.event.View
	return was != nil && was.Leader == now.Leader && was.Term != 0 && now.Term != 0 && was.Term != now.Term
}

type nodeLayer struct{ node, layer string }

type layerTerm struct {
	layer string
	term  uint64
}

// leadership is a node's claim to lead, made in two consecutive views.
type leadership struct {
	first, second history.Event
	// leader is nil for a node that is not in the roster.
	leader *entry
}

// termWatcher looks for two leaders in one term. An adapter may read a view's leader and term
// in separate requests, so one view proves nothing. But a node that says "I lead in term 5" in
// two views in a row did lead in that term, since one reading of the leader lies between two
// readings of the term.
type termWatcher struct {
	claims  map[nodeLayer]history.Event
	leaders map[layerTerm]leadership
	terms   termHistory
	found   outcome
}

func (w *termWatcher) observe(m *Monitor, e history.Event) {
	switch {
	case w.found.status != "":
	case e.Step != nil && e.Step.Rewind != nil:
		// The recovered cluster counts its terms on from those of a survivor, or from the beginning.
		clear(w.claims)
		clear(w.leaders)
		clear(w.terms.highest)
	case e.View == nil:
		w.found = w.terms.observe(m, e)
	case e.View.Error == "":
		w.view(m, e)
	}
}

func (w *termWatcher) view(m *Monitor, e history.Event) {
	v := e.View
	n, source := m.node(v.Observer), nodeLayer{v.Observer, v.Layer}
	before := w.claims[source]
	delete(w.claims, source)
	if n == nil || !n.ranSince(v.Began) || v.Term == 0 || !m.Leads(*v, n.Identity) {
		return
	}
	w.claims[source] = e
	if before.View == nil || before.View.Term != v.Term || before.View.Leader != v.Leader || !n.ranSince(before.View.Began) {
		return
	}
	term := layerTerm{v.Layer, v.Term}
	own := m.roster.entryOf(n.Identity)
	if own != nil && own.Presence == Present && n.CloneOf == "" {
		w.terms.noteLeader(e)
	}
	rival, ok := w.leaders[term]
	if !ok {
		w.leaders[term] = leadership{before, e, own}
	} else if other := rival.first.View; other.Leader != v.Leader && (own == nil || own != rival.leader) {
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

func (w *termWatcher) outcome(*audit) outcome {
	switch {
	case w.found.status != "":
		return w.found
	case len(w.leaders) == 0:
		return held("terms were not checked, since no leader told its own")
	}
	return held("the term came to rest, and " + text.Plural(len(w.leaders), "term") + " had one leader each")
}
