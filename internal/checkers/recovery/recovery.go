// Package recovery checks that clients get their service back after the heal.
//
// The checkers of workloads judge only the answers that came, so a cluster that
// refuses every write from now on would satisfy them. And a health check may
// succeed while real requests fail. So each workload must succeed again at each
// kind of operation, through every node that should serve, and must not be
// failing when the run ends. Where clients go on after the final join, the same
// is asked again, of the newcomer too.
package recovery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/stall"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of what this package checks.
const Property = "clients-recover"

// Checker judges a run that has a workload. It leaves out a history with no
// edition, whose clients stopped soon after the heal whether or not they had recovered.
func Checker() checkers.Checker { return checkers.Func(check) }

// Servers keeps those of the nodes that take clients.
func Servers(h history.Header, nodes []history.Identity) []history.Identity {
	return slices.DeleteFunc(nodes, func(id history.Identity) bool { return slices.Contains(h.Clientless, id.Kind) })
}

type judge struct {
	*Ledger
	stalls stall.Times
	// servers are the nodes that had to serve when the final reads began.
	servers []string
	// newcomer is the node of the final join, if that succeeded.
	newcomer string
	// ended means that the run reached its final reads.
	ended bool
}

// failure is a route that has not recovered, and the failures that show it.
type failure struct {
	route
	*streak
	// key is set if only that key fails.
	key string
}

func check(_ context.Context, h *history.History) checkers.Report {
	if h.Header.Edition == 0 || len(h.Header.Workloads) == 0 {
		return checkers.Report{}
	}
	j := &judge{Ledger: NewLedger(h.Header)}
	members := membership.NewMonitor(h.Header.Rules)
	for _, e := range h.Events {
		switch {
		case e.Phase == history.PhaseFinal:
			j.ended = true
			for _, id := range Servers(h.Header, members.MustServe()) {
				j.servers = append(j.servers, id.Node)
			}
		case e.Step != nil && e.Step.Does() == history.FinalJoin && e.Step.Outcome == history.OK && len(e.Step.Nodes) > 0:
			j.newcomer = e.Step.Nodes[0]
		case e.Stall != nil && e.Stall.Length >= h.Header.Rules.Patience:
			j.stalls = j.stalls.With(e.Time, e.Stall.Length)
		// Leaving the phases out spares the monitor the judging of each view.
		case e.Op == nil && e.Phase == "" && !j.ended:
			members.Observe(e)
		}
		j.Observe(e)
	}
	return j.report()
}

func (j *judge) report() checkers.Report {
	status := func(s checkers.Status, detail string) checkers.Report {
		return checkers.Report{Properties: []checkers.Property{{Name: Property, Status: s, Detail: detail}}}
	}
	if !j.ended || len(j.rounds) == 0 {
		return status(checkers.Undecided, "the run ended before the cluster had healed and settled")
	}
	if len(j.servers) == 0 {
		return status(checkers.Undecided, "no member was running for clients to use")
	}
	if len(j.worked) == 0 {
		return status(checkers.Undecided, "no operation ever succeeded, so it may be the clients that are wrongly set up")
	}
	var doubts []string
	for i, r := range j.rounds {
		servers := j.servers
		if i > 0 {
			servers = slices.Sorted(slices.Values(r.nodes))
		}
		failing, doubt := j.unrecovered(r, servers)
		if len(failing) > 0 {
			f := j.explain(r, failing)
			report := status(checkers.Broken, f.Summary)
			report.Findings = []checkers.Finding{f}
			return report
		}
		doubts = append(doubts, doubt)
	}
	if doubt := cmp.Or(doubts...); doubt != "" {
		return status(checkers.Undecided, doubt)
	}
	return status(checkers.Held, j.seen())
}

// unrecovered returns the routes that fail for good, and a doubt about any other that has not recovered.
func (j *judge) unrecovered(r *round, servers []string) (failing []failure, doubt string) {
	var routes []route
	for _, workload := range j.header.Workloads {
		for _, node := range servers {
			for _, f := range j.owed(r, workload, node) {
				routes = append(routes, route{workload, node, f})
			}
			if !j.anySucceeded(r, workload, node) {
				doubt = fmt.Sprintf("no operation of %s succeeded through %s %s", workload, node, r.after)
			}
		}
	}
	// These cover the newcomer of the final join too. A clone may be refused.
	var unread []route
	for _, e := range slices.SortedFunc(maps.Values(r.unread), func(a, b history.Event) int { return a.Index - b.Index }) {
		route := route{e.Op.Workload, e.Op.Node, e.Op.F}
		judged := slices.Contains(j.servers, route.node) || route.node == j.newcomer
		if judged && !j.leaderOnly(route.f) && slices.Contains(j.header.Workloads, route.workload) {
			routes, unread = appendNew(routes, route), append(unread, route)
		}
	}
	for _, route := range routes {
		a := r.attempts(route)
		f := failure{route: route, streak: &a.trouble}
		if key := a.lastFailingKey(); key != nil && a.recovered && !slices.Contains(unread, route) {
			switch late := key.end.Time >= r.start+j.header.Rules.Deadline; {
			case late && (f.failures == 0 || key.since.Index < f.since.Index):
				f.streak, f.key = key, key.end.Op.Key
			case f.failures == 0:
				continue // clients went on until the deadline, and the key did not come up again
			}
		}
		if why := j.excuse(r, f); why != "" {
			doubt = fmt.Sprintf("%s of %s through %s %s", f.f, f.workload, f.node, why)
		} else {
			failing = append(failing, f)
		}
	}
	return failing, doubt
}

// excuse says why a route that has not recovered is no finding, or returns "".
func (j *judge) excuse(r *round, f failure) string {
	switch {
	case f.failures > 0:
	case r.attempts(f.route).recovered:
		return "failed in the final reads"
	case !j.kind(f.workload, f.f).succeeded:
		return "never succeeded, and was not tried " + r.after
	default:
		return "was not tried " + r.after
	}
	rules, during := j.header.Rules, stall.Span{From: f.since.Time, To: f.end.Time}
	failed := "was failing at the end (" + text.Quote(reason(f.end.Op)) + "), but "
	switch {
	case during.To < r.start+rules.Deadline || during.Length() < rules.Window/2 || f.failures < inARow:
		return failed + "too briefly to judge"
	case j.stalls.Lost(during) > during.Length()/4:
		return failed + "the machine stalled, which could explain it"
	}
	return ""
}

func reason(op *history.Op) string { return cmp.Or(op.Error, "it is always turned down") }

// explain tells of the first workload that fails, and names the others.
func (j *judge) explain(r *round, failing []failure) checkers.Finding {
	first := failing[0]
	found := checkers.Finding{Property: Property, Kind: "never-worked", From: first.since.Time, Fingerprint: fingerprint.Error(reason(first.end.Op))}
	var kinds, workloads []string
	cannot := "cannot reliably"
	for _, f := range failing {
		workloads = appendNew(workloads, f.workload)
		if f.workload != first.workload {
			continue
		}
		kinds, found.Nodes = appendNew(kinds, strings.TrimSpace(string(f.f)+" "+f.key)), appendNew(found.Nodes, f.node)
		found.From, found.To = min(found.From, f.since.Time), max(found.To, f.end.Time)
		found.Evidence = append(found.Evidence, f.since.Index, f.end.Index)
		if j.worked[f.route] {
			found.Kind = "stopped-working"
		}
		if !f.patchy || f.key != "" {
			cannot = "cannot"
		}
	}
	slices.Sort(found.Evidence)
	found.Summary = fmt.Sprintf("clients of %s still %s %s through %s, %s %s: %s",
		first.workload, cannot, strings.Join(kinds, " or "), text.List(found.Nodes), text.Span(found.To-r.start), r.after, text.Quote(reason(first.end.Op)))
	if len(workloads) > 1 {
		found.Summary += "; those of " + text.List(workloads[1:]) + " fail too"
	}
	return found
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// seen says what a pass rests on.
func (j *judge) seen() string {
	var all []string
	for _, workload := range j.header.Workloads {
		var kinds []string
		for _, k := range j.kinds[workload] {
			if k.declared && !k.unsupported {
				kinds = append(kinds, string(k.f))
			}
		}
		all = append(all, fmt.Sprintf("%s (%s)", workload, cmp.Or(strings.Join(kinds, ", "), "some operation")))
	}
	seen := fmt.Sprintf("after the heal, %s succeeded through each of %s", text.List(all), text.List(j.servers))
	if last := j.current(); len(j.rounds) > 1 && len(last.nodes) > 0 {
		seen += ", and after the join through " + text.List(slices.Sorted(slices.Values(last.nodes)))
	}
	if j.header.Rules.LeaderWrites {
		seen += ", though writes only through the leader"
	}
	return seen
}
