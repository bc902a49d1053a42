// Package replicas checks that members which have applied the same writes hold
// the same data.
//
// Only digests of one point are compared, so a member that lags cannot be taken
// for one that differs. It leaves the property undecided. Digests that were taken
// while faults were being applied decide nothing, and only say when a difference began.
package replicas

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property.
const Property = "replicas-agree"

// Checker judges the digests in a history. It reports nothing if there are none.
func Checker() checkers.Checker { return checkers.Func(check) }

func check(_ context.Context, h *history.History) checkers.Report {
	var (
		nodes, points []string
		last          = map[string]*history.Replica{}
		byPoint       = map[string][]history.Event{}
		early         []history.Event
		phase         history.Phase
	)
	for _, e := range h.Events {
		phase = cmp.Or(e.Phase, phase)
		r := e.Replica
		if r == nil {
			continue
		}
		if phase == history.PhaseFaults {
			early = append(early, e)
			continue
		}
		if last[r.Node] == nil {
			nodes = append(nodes, r.Node)
		}
		last[r.Node] = r
		if r.Error != "" {
			continue
		}
		if byPoint[r.Point] == nil {
			points = append(points, r.Point)
		}
		byPoint[r.Point] = append(byPoint[r.Point], e)
	}
	// A lone member has nobody to disagree with.
	if len(nodes) < 2 {
		return checkers.Report{}
	}
	slices.Sort(nodes)
	property := checkers.Property{Name: Property, Status: checkers.Undecided, Detail: apart(nodes, last)}
	for _, point := range points {
		switch groups := groupsOf(byPoint[point]); {
		case len(groups) > 1:
			property.Status, property.Detail = checkers.Broken, text.Plural(len(groups), "different digest")
			return checkers.Report{Properties: []checkers.Property{property}, Findings: []checkers.Finding{backdate(explain(byPoint[point], groups), early)}}
		case slices.Equal(groups[0].nodes, nodes):
			property.Status, property.Detail = checkers.Held, fmt.Sprintf("%s hold %s", text.Plural(len(nodes), "member"), groups[0].digest)
		}
	}
	return checkers.Report{Properties: []checkers.Property{property}}
}

// apart says why the members' last digests could not be compared.
func apart(nodes []string, last map[string]*history.Replica) string {
	for _, node := range nodes {
		if r := last[node]; r.Error != "" {
			return fmt.Sprintf("%s gave no digest: %s", node, r.Error)
		}
	}
	points := make([]string, len(nodes))
	for i, node := range nodes {
		points[i] = node + " was at " + last[node].Point
	}
	return "the members were never at one point: " + strings.Join(points, "; ")
}

// A group is the members that gave one digest.
type group struct {
	digest string
	nodes  []string
}

// groupsOf puts the smallest group first.
func groupsOf(events []history.Event) []group {
	var groups []group
	for _, e := range events {
		i := slices.IndexFunc(groups, func(g group) bool { return g.digest == e.Replica.Digest })
		if i < 0 {
			i, groups = len(groups), append(groups, group{digest: e.Replica.Digest})
		}
		groups[i].nodes = slices.Compact(slices.Sorted(slices.Values(append(groups[i].nodes, e.Replica.Node))))
	}
	slices.SortStableFunc(groups, func(a, b group) int { return len(a.nodes) - len(b.nodes) })
	return groups
}

func explain(events []history.Event, groups []group) checkers.Finding {
	f := checkers.Finding{Property: Property, Kind: "diverged", From: events[0].Time, To: events[len(events)-1].Time}
	for _, e := range events {
		f.Evidence = append(f.Evidence, e.Index)
	}
	clauses := make([]string, len(groups))
	for i, g := range groups {
		f.Nodes = append(f.Nodes, g.nodes...)
		who := g.nodes[0] + " has"
		if len(g.nodes) > 1 {
			who = text.List(g.nodes) + " have"
		}
		clauses[i] = who + " " + g.digest
	}
	f.Summary = "after the same last write, the members hold different data: " + strings.Join(clauses, "; ")
	return f
}

// backdate moves a finding to the digests that first differed, if there are any.
func backdate(f checkers.Finding, early []history.Event) checkers.Finding {
	early = slices.DeleteFunc(slices.Clone(early), func(e history.Event) bool {
		return e.Replica.Error != "" || e.Replica.Point != early[0].Replica.Point
	})
	groups := groupsOf(early)
	if len(groups) < 2 {
		return f
	}
	first := explain(early, groups)
	f.From, f.To, f.Evidence = first.From, first.From, append(first.Evidence, f.Evidence...)
	f.Summary += fmt.Sprintf("; they first differed at %.1f s", first.From.Seconds())
	return f
}
