// Package revisions checks a store that numbers its changes and keeps the old
// ones, as etcd does.
//
// Such a store says itself in which order things happened, so nothing has to be
// searched. Answers and watches are pieced together into the store's log of
// edits. That log must not contradict itself or real time, each read must see
// it as of the read's revision, and each watch must deliver a stretch of it.
// Written values must be unique, and nothing else may write the workload's keys.
package revisions

import (
	"cmp"
	"context"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// Watch is the property that watches are ordered, complete and free of repeats.
const Watch = "watch"

// Properties lists what the checkers of this package report.
func Properties() []string { return []string{Watch, linearizability.Property} }

// Checker judges a random workload, which must have done enough of everything.
func Checker(workload string) checkers.Checker {
	return checkers.Func(func(ctx context.Context, h *history.History) checkers.Report {
		j := examine(ctx, h, workload)
		j.checkClosingWatches()
		return join(j.watchReport(ops.TooFew(j.delivered, "event", "delivered")), j.orderReport(ops.TooFew(j.acknowledged, "write", "succeeded")))
	})
}

// Scripted judges requests that a scenario spells out, however few. It reports
// only the properties that they bear on.
func Scripted(workload string) checkers.Checker {
	return checkers.Func(func(ctx context.Context, h *history.History) checkers.Report {
		j := examine(ctx, h, workload)
		var reports []checkers.Report
		if slices.ContainsFunc(j.all, func(op *ops.Op) bool { return op.F == history.Watch }) {
			var doubt string
			if j.delivered == 0 {
				doubt = "no scripted watch delivered anything"
			} else if slices.ContainsFunc(j.all, func(op *ops.Op) bool { return op.F == history.Receive && op.At == 0 && op.Outcome == history.Fail }) {
				doubt = "a scripted watch ended before the run did"
			}
			reports = append(reports, j.watchReport(doubt))
		}
		if j.answered > 0 || j.doubt != "" || j.order.Any() {
			reports = append(reports, j.orderReport(""))
		}
		return join(reports...)
	})
}

type judge struct {
	run          *run
	all          []*ops.Op
	log          *log
	watch, order ops.Findings
	// doubt keeps both properties from holding, and behind that of watches.
	doubt, behind string

	answered, acknowledged, watches, delivered, notifications int
}

func examine(ctx context.Context, h *history.History, workload string) *judge {
	j := &judge{run: runOf(h), watch: ops.Findings{Property: Watch}, order: ops.Findings{Property: linearizability.Property}}
	var err error
	j.all, err = ops.Of(h, workload)
	if err == nil {
		j.log, err = newLog(j.all)
	}
	if err != nil {
		j.doubt = err.Error()
		return j
	}
	// Once the store tells two stories, all else that is wrong follows from that.
	if c := j.log.learn(j.all); c != nil {
		findings := &j.order
		if c.by.F == history.Receive {
			findings = &j.watch
		}
		findings.Add(c.kind, c.summary, c.witness...)
		j.doubt = "not judged, since the store's revisions contradict each other"
		return j
	}
	for _, check := range []func(){j.checkRealTime, j.checkReads, j.checkCompacted, j.checkWatches} {
		if ctx.Err() != nil {
			j.doubt = "the check was cut short"
			break
		}
		check()
	}
	return j
}

func (j *judge) watchReport(doubt string) checkers.Report {
	delivered := text.Plural(j.delivered, "event")
	if j.notifications > 0 {
		delivered += " and " + text.Plural(j.notifications, "progress notification")
	}
	return j.watch.Report(delivered+" delivered to "+text.Plural(j.watches, "watcher"), cmp.Or(j.doubt, doubt, j.behind))
}

func (j *judge) orderReport(doubt string) checkers.Report {
	return j.order.Report(text.Plural(j.answered, "request")+" in the order of their revisions", cmp.Or(j.doubt, doubt))
}

func join(reports ...checkers.Report) (all checkers.Report) {
	for _, r := range reports {
		all.Properties, all.Findings = append(all.Properties, r.Properties...), append(all.Findings, r.Findings...)
	}
	return all
}
