// Package availability checks that a cluster which has what it needs takes writes.
//
// The history cannot show whether a write would have succeeded at a moment when
// none was tried. So each gap between two successful writes has two lengths: the
// time for which a quorum was there, and the part of that in which clients were
// seen to try. A finding needs the second to be too long, and a pass needs the
// first not to be.
package availability

import (
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/internal/stall"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of what this package checks.
const Property = "availability"

// Checker judges a history whose header has a MaxOutage, and no other.
func Checker() checkers.Checker { return checkers.Func(check) }

func check(ctx context.Context, h *history.History) checkers.Report {
	limit := h.Header.MaxOutage
	if limit <= 0 {
		return checkers.Report{}
	}
	load := loadOf(h)
	if len(load.written) == 0 {
		return report(checkers.Undecided, "no write succeeded, so there is no outage to measure")
	}
	var (
		periods        = periodsOf(h)
		longest, worst outage
		doubted        outage
		doubt          string
		found          int
		silence        time.Duration
	)
	doubts := func(o outage, why string) {
		if o.Length() > doubted.Length() {
			doubted, doubt = o, fmt.Sprintf("%s, %s", o, why)
		}
	}
	for i, from := range load.written {
		if ctx.Err() != nil {
			return report(checkers.Undecided, "the check was interrupted")
		}
		gap, last := stall.Span{From: from.Time, To: load.end}, i == len(load.written)-1
		if !last {
			gap.To = load.written[i+1].Time
		}
		silence = max(silence, gap.Length())
		if gap.Length() <= min(limit, longest.Length()) && !last {
			continue
		}
		broken := false
		for _, o := range periods.outages(gap) {
			if o.Length() > longest.Length() {
				longest = o
			}
			tried := load.tried(o, from.Index, limit)
			switch {
			case tried.Length() > limit+load.allowance(tried.Span, h.Header.Rules):
				broken = true
				if tried.Length() > worst.Length() {
					worst = tried
				}
			case tried.Length() > limit:
				doubts(o, "but the machine stalled, which could explain it")
			case o.Length() > limit:
				doubts(o, "but too few were tried to show that none could: raise the rate or the concurrency")
			// Clients stay for half a window after the heal, and may leave in an outage.
			case last && o.To == gap.To && tried.Length() > h.Header.Rules.Window/4:
				doubts(o, "and the clients stopped before one did")
			}
		}
		if broken {
			found++
		}
	}
	whole := stall.Span{From: load.written[0].Time, To: load.end}
	judged := periods.quorate(whole)
	switch {
	case found > 0:
		r := report(checkers.Broken, fmt.Sprintf("%s over %v; the longest took %s", text.Plural(found, "outage"), limit, ops.Seconds(worst.Length())))
		r.Findings = []checkers.Finding{{
			Property: Property, Kind: "write-outage", Nodes: worst.quorum, From: worst.From, To: worst.To, Evidence: worst.evidence,
			Summary: fmt.Sprintf("%s, although %s up and connected and clients kept trying; the limit is %v", worst, were(worst.quorum), limit),
		}}
		return r
	case doubt != "":
		return report(checkers.Undecided, doubt)
	// In so little time, no outage could have been over the limit.
	case judged <= limit && silence > limit:
		return report(checkers.Undecided, fmt.Sprintf("no write succeeded for %s, and an unharmed quorum was there for only %s of the run", ops.Seconds(silence), ops.Seconds(judged)))
	case judged == 0:
		return report(checkers.Undecided, "no quorum was up, connected and unharmed while clients wrote")
	}
	return report(checkers.Held, fmt.Sprintf("the longest outage despite a quorum took %s, from %s, against a limit of %v; there was a quorum for %s of %s",
		ops.Seconds(longest.Length()), ops.Seconds(longest.From), limit, ops.Seconds(judged), ops.Seconds(whole.Length())))
}

func report(status checkers.Status, detail string) checkers.Report {
	r := checkers.Report{Properties: []checkers.Property{{Name: Property, Status: status, Detail: detail}}}
	if status == checkers.Held {
		r.Notes = []string{Property + ": " + detail}
	}
	return r
}

// outage is a time in which no write succeeded, and one quorum was there throughout.
type outage struct {
	stall.Span
	quorum []string
	// reachable are the nodes through which a client should have been able to write.
	reachable []string
	evidence  []int
}

func (o outage) String() string {
	return fmt.Sprintf("no write succeeded for %s from %s", ops.Seconds(o.Length()), ops.Seconds(o.From))
}

func were(nodes []string) string {
	if len(nodes) == 1 {
		return nodes[0] + " was"
	}
	return text.List(nodes) + " were"
}
