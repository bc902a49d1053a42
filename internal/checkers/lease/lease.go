// Package lease checks that leases last as long as they were promised to, and then end.
//
// Each lease has one key, and a linearizable read of that key tells whether the
// lease lives. The store promises a term from the grant, and again from each renewal.
//
// Neither etcd nor Consul puts a renewal through its log, so a leader that has been
// deposed may still acknowledge one. A renewal therefore counts only from the read
// that its client made just before. That read reached a real leader. Either this
// leader then took the renewal, or a later one did, or a later one was elected and
// began every term anew. For a term of 5 s:
//
//	0.0 s  grant                  promised until 5.0 s
//	3.0 s  read, and then renew   promised until 8.0 s
//	8.5 s  read, and then renew   too late: the lease may be ending already
//
// No promise is made without a quorum, since the read needs one.
package lease

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/stall"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property, and of the workload that it judges.
const Property = "lease"

// Grace is how many terms an abandoned lease may last in a healed cluster. Consul
// waits for two, and etcd for one and an election.
const Grace = 3

// Checker judges the lease workload.
func Checker() checkers.Checker { return checkers.Func(check) }

// A life is all that was done with one lease, in the order of the calls.
type life struct {
	open *ops.Op
	rest []*ops.Op
}

type judge struct {
	ops.Findings
	heal    ops.Heal
	closing ops.Closing
	// renewals counts those that came in time, prolonged the leases that were seen
	// alive after their first term, and expired those that were seen to be gone.
	renewals, prolonged, expired int
	// lingering is a doubt about a lease that was alive at the end.
	lingering string
}

func check(_ context.Context, h *history.History) checkers.Report {
	j := judge{Findings: ops.Findings{Property: Property}, heal: ops.HealOf(h), closing: ops.ClosingOf(h)}
	all, err := ops.Of(h, Property)
	if err != nil {
		return j.Report("", err.Error())
	}
	for _, l := range livesOf(all) {
		gone := l.firstGone()
		j.checkPromise(l, gone)
		j.checkEnd(l, gone)
	}
	var short string
	if j.prolonged == 0 {
		short = "no lease was renewed beyond its first term"
	}
	return j.Report(
		fmt.Sprintf("%s came in time, %s lived beyond the first term, and %d expired", text.Plural(j.renewals, "renewal"), text.Plural(j.prolonged, "lease"), j.expired),
		cmp.Or(ops.TooFew(j.renewals, "renewal", "came in time"), short, j.lingering, ops.TooFew(j.expired, "lease", "expired")))
}

// livesOf leaves out a lease whose grant is not in the history, since nothing is known of its term.
func livesOf(all []*ops.Op) (lives []*life) {
	byName := map[string]*life{}
	for _, op := range all {
		switch l := byName[op.Lease]; {
		case op.F == history.OpenLease && op.OK():
			byName[op.Lease] = &life{open: op}
			lives = append(lives, byName[op.Lease])
		case op.F != history.OpenLease && l != nil:
			l.rest = append(l.rest, op)
		}
	}
	return lives
}

func foundKey(op *ops.Op) bool { return op.F == history.Read && op.OK() && op.Value != "" }

// firstGone returns the first answer that shows the lease to have ended, or nil. A
// refused renewal does not: a new leader may give that before it has applied the grant.
func (l *life) firstGone() (gone *ops.Op) {
	var attached *ops.Op
	for _, op := range l.rest {
		if !op.OK() {
			continue
		}
		if op.F == history.Attach && !op.Refused {
			attached = op
		}
		keyGone := op.F == history.Read && op.Value == "" && attached != nil && attached.Before(op)
		if (keyGone || op.F == history.Attach && op.Refused) && (gone == nil || op.Return < gone.Return) {
			gone = op
		}
	}
	return gone
}

// checkPromise finds a lease that ended within its term.
func (j *judge) checkPromise(l *life, gone *ops.Op) {
	term := l.open.Term
	until, promise := l.open.From+term, l.open.Cite("open lease %s for %v", l.open.Lease, term)
	how := fmt.Sprintf("granted to %s at %s", l.open.Who(), ops.Seconds(l.open.From))
	var renewed, prolonged bool
	lastRead := map[int]*ops.Op{}
	for _, op := range l.rest {
		if gone != nil && !op.Before(gone) {
			continue
		}
		if foundKey(op) {
			lastRead[op.Process] = op
			prolonged = prolonged || renewed && op.From > l.open.To+term
		}
		read := lastRead[op.Process]
		if op.F == history.Renew && op.OK() && !op.Refused && read != nil && op.To < until {
			j.renewals++
			renewed, until, promise = true, max(until, read.From+term), op.Cite("renew lease %s", op.Lease)
			how = fmt.Sprintf("renewed in time by %s at %s", op.Who(), ops.Seconds(op.From))
		}
	}
	if prolonged {
		j.prolonged++
	}
	if gone != nil && gone.To < until {
		j.Add("revoked-early", fmt.Sprintf("%s found lease %s gone by %s, but it had been %s, and was promised until %s",
			gone.Who(), gone.Lease, ops.Seconds(gone.To), how, ops.Seconds(until)), citeGone(gone), promise)
	}
}

func citeGone(op *ops.Op) ops.Cited { return op.Cite("%s: lease %s is gone", op.F, op.Lease) }

func citeAlive(op *ops.Op) ops.Cited { return op.Cite("read: the key of lease %s is there", op.Lease) }

// checkEnd finds a key that outlasts its abandoned lease, or that comes back.
func (j *judge) checkEnd(l *life, gone *ops.Op) {
	var seen *ops.Op
	used := l.open
	for _, op := range l.rest {
		switch {
		case foundKey(op):
			seen = op
		case op.F != history.Read:
			used = op
		}
	}
	switch {
	case gone != nil && seen != nil && gone.Before(seen):
		j.Add("key-returned", fmt.Sprintf("%s found the key of lease %s at %s, but %s had found it gone by %s",
			seen.Who(), seen.Lease, ops.Seconds(seen.From), gone.Who(), ops.Seconds(gone.To)), citeAlive(seen), citeGone(gone))
	case gone != nil:
		j.expired++
	case seen == nil:
	case j.overdue(seen, used.To, Grace*l.open.Term):
		j.Add("never-expired", fmt.Sprintf("%s still found the key of lease %s at %s, but its term is %v, and nobody had renewed it since %s",
			seen.Who(), seen.Lease, ops.Seconds(seen.From), l.open.Term, ops.Seconds(used.To)), citeAlive(seen), used.Cite("%s %s", used.F, used.Lease))
	case j.closing.Has(seen.Call):
		j.lingering = fmt.Sprintf("lease %s had not expired by %s, which may be too soon, or due to a stall", seen.Lease, ops.Seconds(seen.From))
	}
}

// overdue reports whether a read came after the deadline, and after a calm time in which
// nobody used the lease. Any stall in that time may have caused an election, which begins every term anew.
func (j *judge) overdue(read *ops.Op, used, grace time.Duration) bool {
	calm := stall.Span{From: read.From - grace, To: read.From}
	return j.heal.Late(read) && calm.From >= max(used, j.heal.Time) && j.heal.Stalls.Lost(calm) == 0
}
