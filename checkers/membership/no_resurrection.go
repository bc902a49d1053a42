package membership

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

var noResurrection = property{
	name:     "no-resurrection",
	applies:  hasViews,
	safety:   true,
	problems: lateReturns,
	watch: func() watcher {
		return &returnWatcher{reappearances: map[listing]*reappearance{}, servers: removedServers{}}
	},
}

const kindReturned = "removed-member-returns"

// noteDrops remembers which removed members a view no longer lists. Until an
// observer has dropped a member, listing it is lag and not a return. Nor is it one if a recovery
// has brought back data from before the removal; the roster must then hold again by the deadline.
func (m *Monitor) noteDrops(n *node, layer history.Layer, e history.Event) {
	maps.DeleteFunc(n.dropped, func(d drop, at int) bool { return d.entry.definite != Absent || d.entry.rewound || at < d.entry.cause })
	for _, en := range m.roster.entries {
		if en.Presence != Absent || en.rewound || e.View.Began < en.since {
			continue
		}
		if _, ok := n.dropped[drop{layer.Name, en}]; !ok && !m.roster.lists(layer, e.View, en) {
			n.dropped[drop{layer.Name, en}] = e.Index
		}
	}
}

// returned reports whether an observer had dropped a removed member and lists it again. A
// member listed as leaving does not count; if it stays so, no-stuck-member reports it.
func (n *node) returned(layer history.Layer, en *entry, m history.Member) bool {
	_, dropped := n.dropped[drop{layer.Name, en}]
	return dropped && en.Presence == Absent && !tombstone(layer, m) && m.Status != history.Leaving
}

// lateReturns finds the removed members that a snapshot lists again. After the deadline even a
// brief return is a finding.
func lateReturns(s *snapshot) []problem {
	problems := s.listingProblems(func(lv *layerViews, em *expectedMember, o opinion) flaw {
		if slices.ContainsFunc(o.listed[em], func(m history.Member) bool { return o.observer.returned(lv.Layer, em.source, m) }) {
			return flaw{kind: kindReturned, aspect: byStatus}
		}
		return flaw{}
	})
	for i := range problems {
		p := &problems[i]
		p.what = fmt.Sprintf("%s, which was removed, is back as a member of %s", p.subject.label(), p.views.Name)
		p.detail = fmt.Sprintf("; %s had dropped it, and %s it again", text.List(p.observers), singularOrPlural(len(p.observers), "lists", "list"))
	}
	return problems
}

type listing struct {
	nodeLayer
	entry *entry
}

// reappearance is an unbroken run of views that list a removed member again.
type reappearance struct {
	first history.Event
	views int
}

// returnWatcher finds the returns that last for a window, in any phase. The time starts again
// whenever the observer restarts or fails to answer, since a node that is replaying its log
// lists old members until it has caught up.
type returnWatcher struct {
	reappearances map[listing]*reappearance
	servers       removedServers
	found         outcome
}

func (w *returnWatcher) observe(m *Monitor, e history.Event) {
	switch {
	case w.found.status != "":
	case e.Exit != nil:
		w.reset(e.Exit.Node)
	case e.Serve != nil:
		w.found = w.servers.observe(m, e)
		if e.Serve.Error != "" {
			w.reset(e.Serve.Node)
		}
	case e.View != nil && e.View.Error != "":
		w.reset(e.View.Observer)
	case e.View != nil:
		w.view(m, e)
	}
}

func (w *returnWatcher) reset(node string) {
	maps.DeleteFunc(w.reappearances, func(s listing, _ *reappearance) bool { return s.node == node })
}

func (w *returnWatcher) view(m *Monitor, e history.Event) {
	v := e.View
	n := m.currentNode(v.Observer, v.Began)
	layer, ok := m.layer(v.Layer)
	if n == nil || !ok {
		return
	}
	own := m.roster.entryOf(n.Identity)
	trusted := own != nil && own.Presence == Present && n.CloneOf == ""
	for _, en := range m.roster.entries {
		key := listing{nodeLayer{n.Node, v.Layer}, en}
		back := func(listed history.Member) bool {
			return n.returned(layer, en, listed) && m.roster.match(layer, listed) == en
		}
		if !trusted || en.Presence != Absent || !slices.ContainsFunc(v.Members, back) {
			delete(w.reappearances, key)
			continue
		}
		h := w.reappearances[key]
		if h == nil {
			h = &reappearance{first: e}
			w.reappearances[key] = h
		}
		h.views++
		if h.views >= minAnswers && v.Began-h.first.Time >= m.rules.Window {
			w.report(m, key, e)
			return
		}
	}
}

func (w *returnWatcher) report(m *Monitor, key listing, e history.Event) {
	var observers []string
	for _, n := range m.nodes {
		if w.reappearances[listing{nodeLayer{n.Node, key.layer}, key.entry}] != nil {
			observers = append(observers, n.Node)
		}
	}
	en, first := key.entry, w.reappearances[key].first
	label := m.expectedMembers()[slices.Index(m.roster.entries, en)].label()
	nodes := slices.Clone(observers)
	if !slices.Contains(nodes, en.Node) {
		nodes = append(nodes, en.Node)
	}
	w.found = broken(finding{sudden: true, Finding: checkers.Finding{
		Kind: kindReturned,
		Summary: fmt.Sprintf("%s came back as a member of %s %s after its removal; %s had dropped it, and %s it again",
			label, key.layer, seconds(first.Time-en.since), text.List(observers), singularOrPlural(len(observers), "lists", "list")),
		Nodes:    nodes,
		From:     first.Time,
		To:       e.Time,
		Evidence: []int{en.cause, m.node(key.node).dropped[drop{key.layer, en}], first.Index, e.Index},
		Table:    m.tableOf(key.layer),
	}})
}

func (w *returnWatcher) outcome(a *audit) outcome {
	if w.found.status != "" {
		return w.found
	}
	if a.views == 0 {
		return undecided(noViews)
	}
	removed, _ := split(a.monitor.roster.entries, func(en *entry) bool { return en.Presence == Absent })
	if len(removed) == 0 {
		return held("no member was removed for good")
	}
	return held(text.Plural(len(removed), "removed member") + " did not return")
}
