package membership

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

var uniqueIdentity = property{
	name:    "unique-identity",
	applies: func(m *Monitor) bool { return hasViews(m) || m.rules.ServingAdmits },
	safety:  true,
	watch:   func() watcher { return &duplicateWatcher{streaks: map[string]streak{}} },
}

// trait is what two nodes have in common.
type trait struct{ kind, noun, value string }

// streak is the first and the latest of a node's unbroken successful requests.
type streak struct{ first, last history.Event }

// clone is a node that took another's identity, and whether it got in.
type clone struct {
	node, of string
	admitted bool
}

// duplicateWatcher looks for two running nodes that share a trait and are both
// admitted: a peer lists both, or they serve at the same time.
type duplicateWatcher struct {
	streaks map[string]streak
	clones  []clone

	// The first trait found to be shared, and the finding as it has grown.
	trait trait
	found checkers.Finding
	// lister is the first peer that listed two of the nodes.
	lister string
	// noun is the system's word for a member, such as "machine".
	noun string
}

func (w *duplicateWatcher) observe(m *Monitor, e history.Event) {
	switch {
	case e.Identity != nil && e.Identity.CloneOf != "":
		id := e.Identity
		if !slices.ContainsFunc(w.clones, func(c clone) bool { return c.node == id.Node && c.of == id.CloneOf }) {
			w.clones = append(w.clones, clone{node: id.Node, of: id.CloneOf})
		}
	case e.Serve != nil && m.rules.ServingAdmits:
		w.serve(m, e)
	case e.View != nil && e.View.Error == "":
		w.view(m, e)
	}
}

func (w *duplicateWatcher) serve(m *Monitor, e history.Event) {
	n := m.node(e.Serve.Node)
	if n == nil || e.Serve.Error != "" || !n.ranSince(e.Serve.Began) {
		delete(w.streaks, e.Serve.Node)
		return
	}
	w.admit(n)
	mine, ok := w.streak(n)
	if !ok {
		mine.first = e
	}
	mine.last = e
	w.streaks[n.Node] = mine
	for _, other := range m.nodes {
		// Each node served both before and after a request of the other, so they served at the
		// same time, and one did not simply take over.
		theirs, ok := w.streak(other)
		if ok && other != n && mine.first.Time <= theirs.last.Serve.Began && theirs.first.Time <= e.Serve.Began {
			w.pair(m, n, other, "", e, mine.first.Index, theirs.first.Index, theirs.last.Index)
		}
	}
}

func (w *duplicateWatcher) streak(n *node) (streak, bool) {
	s, ok := w.streaks[n.Node]
	return s, ok && n.ranSince(s.first.Serve.Began)
}

func (w *duplicateWatcher) view(m *Monitor, e history.Event) {
	v := e.View
	observer := m.node(v.Observer)
	layer, ok := m.layer(v.Layer)
	// A clone lists itself, and whoever it has heard of, even when it is refused.
	if !ok || observer == nil || observer.CloneOf != "" {
		return
	}
	members := active(layer, v.Members)
	nodes := make([]*node, len(members))
	for i, a := range members {
		nodes[i] = m.runningAs(a, v)
		if nodes[i] == nil {
			continue
		}
		w.admit(nodes[i])
		for j, b := range members[:i] {
			// The listings themselves must clash: a layer that knows no names
			// has not admitted a node under the name that it took.
			clash := same(a.ID, b.ID) || same(a.Name, b.Name) || same(a.Addr, b.Addr)
			if clash && nodes[j] != nil && nodes[j] != nodes[i] && w.pair(m, nodes[i], nodes[j], v.Layer, e) {
				w.lister = cmp.Or(w.lister, v.Observer)
			}
		}
	}
}

// runningAs returns the node that a listing describes, if exactly one that ran
// throughout the view does. The listing of a killed incarnation describes none.
func (m *Monitor) runningAs(listed history.Member, v *history.View) *node {
	fits, _ := split(m.nodes, func(n *node) bool {
		return !conflict(n.ID, listed.ID) && !conflict(n.Name, listed.Name) && !conflict(n.Addr, listed.Addr) &&
			(same(n.Name, listed.Name) || same(n.Addr, listed.Addr)) && n.running()
	})
	if len(fits) == 1 && fits[0].ranSince(v.Began) && listed.Status != history.Down {
		return fits[0]
	}
	return nil
}

func (w *duplicateWatcher) admit(n *node) {
	for i, c := range w.clones {
		if c.node == n.Node && c.of == n.CloneOf {
			w.clones[i].admitted = true
		}
	}
}

// shared returns the ID, name or address that two nodes have in common, if they must not share it.
func (m *Monitor) shared(a, b *node) (trait, bool) {
	var t trait
	switch {
	case a.Kind != b.Kind && a.CloneOf == "" && b.CloneOf == "":
		return t, false // each kind may number and name its own
	case same(a.ID, b.ID):
		return trait{"shared-id", strings.TrimSpace(m.rules.Noun + " ID"), shortID(a.ID)}, true
	case same(a.Name, b.Name):
		t = trait{"shared-name", "name", a.Name}
	case same(a.Addr, b.Addr):
		t = trait{"shared-address", "address", a.Addr}
	default:
		return t, false
	}
	// A successor may take the name or address of a member on its way out.
	claims := func(n *node) bool {
		en := m.roster.entryOf(n.Identity)
		return n.CloneOf != "" || en != nil && en.Presence == Present
	}
	// An ID that is not known yet may turn out to be the real cause.
	return t, claims(a) && claims(b) && (a.ID == "") == (b.ID == "")
}

// pair records two admitted nodes, and reports whether they belong to the finding.
func (w *duplicateWatcher) pair(m *Monitor, a, b *node, layer string, e history.Event, evidence ...int) bool {
	t, ok := m.shared(a, b)
	f := &w.found
	if !ok || f.Kind != "" && t != w.trait {
		return false
	}
	if f.Kind == "" {
		w.trait, f.Kind, f.From = t, t.kind, max(a.started.Time, b.started.Time)
		w.noun = cmp.Or(m.rules.Noun, "member")
	}
	f.To = e.Time
	if !slices.Contains(f.Nodes, a.Node) || !slices.Contains(f.Nodes, b.Node) {
		var nodes []string
		for _, n := range m.nodes {
			if n == a || n == b || slices.Contains(f.Nodes, n.Node) {
				nodes = append(nodes, n.Node)
			}
		}
		f.Nodes, f.Table = nodes, m.tableOf(layer)
		f.Evidence = slices.Concat(f.Evidence, evidence, []int{a.started.Index, b.started.Index, e.Index})
	}
	return true
}

func (w *duplicateWatcher) outcome(a *audit) outcome {
	var o outcome
	switch f := w.found; {
	case f.Kind != "":
		f.Summary = fmt.Sprintf("%s share the %s %s, %s", text.List(f.Nodes), w.trait.noun, w.trait.value, w.consequence())
		o = broken(finding{Finding: f, sudden: true})
	case a.views == 0 && len(w.streaks) == 0:
		return undecided(noViews)
	default:
		o = held("no two running nodes were admitted under one ID, name or address")
	}
	others, _ := split(w.clones, func(c clone) bool { return !slices.Contains(w.found.Nodes, c.node) })
	for _, alike := range group(others, func(c clone) string { return fmt.Sprint(c.of, c.admitted) }) {
		o.notes = append(o.notes, cloneNote(alike))
	}
	return o
}

func (w *duplicateWatcher) consequence() string {
	n := len(w.found.Nodes)
	switch {
	case w.lister != "" && n == 2:
		return fmt.Sprintf("and %s lists both as members while both run", w.lister)
	case w.lister != "":
		return fmt.Sprintf("and %s lists more than one of them as members", w.lister)
	case w.trait.kind == "shared-id":
		return fmt.Sprintf("so one %s is listed for %s nodes", w.noun, number(n))
	default:
		return "and serve at the same time"
	}
}

// cloneNote says what became of those clones of one node that caused no finding.
func cloneNote(clones []clone) string {
	nodes := make([]string, len(clones))
	for i, c := range clones {
		nodes[i] = c.node
	}
	n, fate := len(nodes), "refused"
	if clones[0].admitted {
		fate = "admitted in its place, never beside it"
	}
	return fmt.Sprintf("%s, %s of %s, %s %s", text.List(nodes), singularOrPlural(n, "a clone", "clones"), clones[0].of, singularOrPlural(n, "was", "were"), fate)
}
