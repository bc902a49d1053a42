// Package placement checks a scheduler: every unit of work that it accepted must
// end up assigned to exactly one running node.
//
// A scheduler assigns units to member IDs, and it is nodes that run them. So a
// unit is on every node that has the ID and that says so itself.
package placement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// Property is the name of the property.
const Property = "placement"

// The functions of a scheduler. The Key of each is a unit's name.
const (
	Submit history.Func = "submit"
	// Locate's Value is the ID of the member that the unit is assigned to, or
	// Nowhere, or empty if the node knows no such unit.
	Locate history.Func = "locate"
)

// Nowhere is the place of a unit that is known and not assigned.
const Nowhere = "nowhere"

// Checker judges each accepted unit by the last Locate through each node in the
// final phase. Before that, units may wait and move.
func Checker() checkers.Checker { return checkers.Func(check) }

// unit is an accepted submission, with the final answers about it.
type unit struct {
	submitted history.Event
	answers   []history.Event
}

// ending is how a run ended.
type ending struct {
	units []*unit
	// ids holds the member ID of each node that was running.
	ids map[string]string
	// answered holds the nodes that gave a final answer about any unit. One that
	// was submitted after the final join is not asked about through all of them.
	answered map[string]bool
}

func read(h *history.History) ending {
	end := ending{ids: map[string]string{}, answered: map[string]bool{}}
	byName := map[string]*unit{}
	final, closing := false, ops.ClosingOf(h)
	for i, e := range h.Events {
		switch op := e.Op; {
		case e.Phase != "":
			final = final || e.Phase == history.PhaseFinal
		case e.Identity != nil:
			end.ids[e.Identity.Node] = e.Identity.ID
		case e.Exit != nil && !final:
			delete(end.ids, e.Exit.Node)
		case op == nil || op.Outcome != history.OK:
		case op.F == Submit:
			byName[op.Key] = &unit{submitted: e}
			end.units = append(end.units, byName[op.Key])
		case op.F == Locate && closing.Has(i) && byName[op.Key] != nil:
			u := byName[op.Key]
			end.answered[op.Node] = true
			u.answers = append(slices.DeleteFunc(u.answers, func(a history.Event) bool { return a.Op.Node == op.Node }), e)
		}
	}
	return end
}

// flaw is what is wrong with a unit. With no kind, it is why nothing can be said.
type flaw struct {
	kind, what string
	nodes      []string
}

func (end ending) judge(u *unit) flaw {
	if len(u.answers) == 0 {
		return flaw{what: "was not located through any node at the end"}
	}
	place := u.answers[0].Op.Value
	var asked, hosts []string
	for _, a := range u.answers {
		if a.Op.Value != place {
			return flaw{what: "was in different places in the final reads, which may have met it moving"}
		}
		asked = append(asked, a.Op.Node)
	}
	for node := range end.answered {
		if end.ids[node] == place {
			hosts = append(hosts, node)
		}
	}
	slices.Sort(asked)
	slices.Sort(hosts)
	switch {
	case place == "":
		return flaw{"lost", "was accepted, and no node knows it", asked}
	case place == Nowhere:
		return flaw{"unassigned", "was accepted, and is assigned to no node", asked}
	case len(hosts) > 1:
		return flaw{"assigned-twice", fmt.Sprintf("is assigned to %s at once, since all have the ID %.8s", strings.Join(hosts, ", "), place), hosts}
	case len(hosts) == 1:
		return flaw{}
	}
	for _, id := range end.ids {
		if id == place {
			return flaw{what: "is assigned to a node that gave no final answer"}
		}
	}
	return flaw{"assigned-to-absent", fmt.Sprintf("is assigned to the ID %.8s, which no running node has", place), asked}
}

func check(_ context.Context, h *history.History) checkers.Report {
	end := read(h)
	result := checkers.Property{Name: Property, Status: checkers.Held}
	result.Detail = fmt.Sprintf("each of %d accepted units is assigned to exactly one running node", len(end.units))
	if len(end.units) == 0 {
		result.Status, result.Detail = checkers.Undecided, "no unit was accepted"
	}
	var findings []checkers.Finding
	alike := map[string]int{}
	for _, u := range end.units {
		f := end.judge(u)
		sentence := u.submitted.Op.Key + " " + f.what
		switch {
		case f.what == "":
		case f.kind == "":
			result.Status, result.Detail = checkers.Undecided, sentence
		default:
			alike[f.kind]++
			if alike[f.kind] == 1 {
				findings = append(findings, u.finding(f, sentence))
			}
		}
	}
	for i := range findings {
		f := &findings[i]
		f.Summary += fmt.Sprintf(" (%d of %d units)", alike[f.Kind], len(end.units))
	}
	if len(findings) > 0 {
		result.Status, result.Detail = checkers.Broken, findings[0].Summary
	}
	return checkers.Report{Properties: []checkers.Property{result}, Findings: findings}
}

func (u *unit) finding(f flaw, summary string) checkers.Finding {
	found := checkers.Finding{
		Property: Property, Kind: f.kind, Summary: summary, Nodes: f.nodes,
		From: u.submitted.Time, Evidence: []int{u.submitted.Index},
	}
	for _, a := range u.answers {
		found.To, found.Evidence = a.Time, append(found.Evidence, a.Index)
	}
	return found
}
