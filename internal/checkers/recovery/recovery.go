// Package recovery checks that clients get their service back after the heal.
//
// The checkers of workloads judge only the answers that came, so a cluster that
// refuses every write from now on would satisfy them. And a health check may
// succeed while real requests fail. So each workload must succeed again at each
// kind of operation, through every node that should serve, and must not be
// failing when the run ends.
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
			for _, id := range Servers(h.Header, members.MustServe()) {
				j.servers = append(j.servers, id.Node)
			}
		case e.Step != nil && e.Step.Verb == history.VerbCanJoin && e.Step.Outcome == history.OK && len(e.Step.Nodes) > 0:
			j.newcomer = e.Step.Nodes[0]
		case e.Stall != nil && e.Stall.Length >= h.Header.Rules.Patience:
			j.stalls = j.stalls.With(e.Time, e.Stall.Length)
		// Leaving the phases out spares the monitor the judging of each view.
		case e.Op == nil && e.Phase == "" && !j.closing:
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
	if !j.closing {
		return status(checkers.Undecided, "the run ended before the cluster had healed and settled")
	}
	if len(j.servers) == 0 {
		return status(checkers.Undecided, "no member was running for clients to use")
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(j.routes)), func(a *attempts) bool { return a.ever }) {
		return status(checkers.Undecided, "no operation ever succeeded, so it may be the clients that are wrongly set up")
	}
	failing, doubt := j.unrecovered()
	switch {
	case len(failing) > 0:
		f := j.explain(failing)
		r := status(checkers.Broken, f.Summary)
		r.Findings = []checkers.Finding{f}
		return r
	case doubt != "":
		return status(checkers.Undecided, doubt)
	}
	return status(checkers.Held, j.seen())
}

// unrecovered returns the routes that fail for good, and a doubt about any other that has not recovered.
func (j *judge) unrecovered() (failing []route, doubt string) {
	var routes []route
	for _, workload := range j.header.Workloads {
		for _, node := range j.servers {
			for _, f := range j.owed(workload, node) {
				routes = append(routes, route{workload, node, f})
			}
			if !j.anySucceeded(workload, node) {
				doubt = fmt.Sprintf("no operation of %s succeeded through %s after the heal", workload, node)
			}
		}
	}
	// These cover the newcomer of the final join too. A clone may be refused.
	for _, e := range slices.SortedFunc(maps.Values(j.unread), func(a, b history.Event) int { return a.Index - b.Index }) {
		r := route{e.Op.Workload, e.Op.Node, e.Op.F}
		judged := slices.Contains(j.servers, r.node) || r.node == j.newcomer
		if judged && !j.leaderOnly(r.f) && slices.Contains(j.header.Workloads, r.workload) && !slices.Contains(routes, r) {
			routes = append(routes, r)
		}
	}
	for _, r := range routes {
		if why := j.excuse(r); why != "" {
			doubt = fmt.Sprintf("%s of %s through %s %s", r.f, r.workload, r.node, why)
		} else {
			failing = append(failing, r)
		}
	}
	return failing, doubt
}

// excuse says why a route that has not recovered is no finding, or returns "".
func (j *judge) excuse(r route) string {
	a := j.attempts(r)
	switch {
	case a.failures > 0:
	case a.recovered:
		return "failed in the final reads"
	case !j.kind(r.workload, r.f).succeeded:
		return "never succeeded, and was not tried after the heal"
	default:
		return "was not tried after the heal"
	}
	rules, streak := j.header.Rules, stall.Span{From: a.since.Time, To: a.end.Time}
	failed := "was failing at the end (" + text.Quote(reason(a.end.Op)) + "), but "
	switch {
	case streak.To < j.healed+rules.Deadline || streak.Length() < rules.Window/2 || a.failures < leastFailures:
		return failed + "too briefly to judge"
	case j.stalls.Lost(streak) > streak.Length()/4:
		return failed + "the machine stalled, which could explain it"
	}
	return ""
}

func reason(op *history.Op) string { return cmp.Or(op.Error, "it is always turned down") }

// explain tells of the first workload that fails, and names the others.
func (j *judge) explain(failing []route) checkers.Finding {
	first := j.attempts(failing[0])
	f := checkers.Finding{Property: Property, Kind: "never-worked", From: first.since.Time, Fingerprint: fingerprint.Error(reason(first.end.Op))}
	var kinds, workloads []string
	for _, r := range failing {
		workloads = appendNew(workloads, r.workload)
		if r.workload != workloads[0] {
			continue
		}
		a := j.attempts(r)
		kinds, f.Nodes = appendNew(kinds, string(r.f)), appendNew(f.Nodes, r.node)
		f.From, f.To = min(f.From, a.since.Time), max(f.To, a.end.Time)
		f.Evidence = append(f.Evidence, a.since.Index, a.end.Index)
		if a.ever {
			f.Kind = "stopped-working"
		}
	}
	slices.Sort(f.Evidence)
	f.Summary = fmt.Sprintf("clients of %s still cannot %s through %s, %s after the heal: %s",
		workloads[0], strings.Join(kinds, " or "), text.List(f.Nodes), text.Span(f.To-j.healed), text.Quote(reason(first.end.Op)))
	if len(workloads) > 1 {
		f.Summary += "; those of " + text.List(workloads[1:]) + " fail too"
	}
	return f
}

func appendNew(list []string, word string) []string {
	if slices.Contains(list, word) {
		return list
	}
	return append(list, word)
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
	if j.header.Rules.LeaderWrites {
		seen += ", though writes only through the leader"
	}
	return seen
}
