package membership

import (
	"fmt"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// removedServers tracks the nodes that were started again after their removal. For each it
// holds the first request of its current run of successes. In a system where only members can
// serve, such a node has rejoined, even if no view lists it. A node that has run since before
// its removal is left out, since it may not have heard of the removal.
type removedServers map[string]history.Event

// observe gives a finding once a removed node has served for half a window.
func (r removedServers) observe(m *Monitor, e history.Event) outcome {
	n := m.node(e.Serve.Node)
	if n == nil || !m.rules.ServingAdmits {
		return outcome{}
	}
	en := m.roster.entryOf(n.Identity)
	removed := en != nil && en.Presence == Absent && en.Member.ID == n.ID && n.CloneOf == "" && en.since <= n.started.Time
	if !removed || e.Serve.Error != "" || !n.ranSince(e.Serve.Began) {
		delete(r, n.Node)
		return outcome{}
	}
	first, ok := r[n.Node]
	if !ok || !n.ranSince(first.Serve.Began) {
		first, r[n.Node] = e, e
	}
	if e.Serve.Began-first.Time < m.rules.Window/2 {
		return outcome{}
	}
	return broken(finding{sudden: true, Finding: checkers.Finding{
		Kind:     "removed-member-serves",
		Summary:  fmt.Sprintf("%s was started again after its removal, and has served requests for %s", n.Node, seconds(e.Time-first.Time)),
		Nodes:    []string{n.Node},
		From:     first.Time,
		To:       e.Time,
		Evidence: []int{en.cause, n.started.Index, first.Index, e.Index},
		Table:    m.tableOf(""),
	}})
}
