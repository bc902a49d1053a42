// Package lock checks locks that are held under leases.
//
// A holder can stall while its lease runs out, so no store can promise that only
// one client believes it holds a lock. What it can promise is checked here: each
// grant has a higher revision than those before it, to serve as a fencing token;
// a guarded write is accepted only from the latest grant, and not once that has
// been released; and a lock is not taken away within a lease's guaranteed term.
package lock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property, and of the workload that it judges.
const Property = "lock"

// Checker judges the lock workload, in which a lease is granted one lock at most once.
func Checker() checkers.Checker { return checkers.Func(check) }

// A hold is all that was done under one lease.
type hold struct {
	lease, grant *ops.Op
	// asked is the first release to be sent, and released the first to be acknowledged.
	asked, released *ops.Op
	writes          []*ops.Op
}

type judge struct {
	ops.Findings
	grants, accepted, fenced int
}

func check(_ context.Context, h *history.History) checkers.Report {
	j := judge{Findings: ops.Findings{Property: Property}}
	locks, err := j.locksOf(h)
	if err != nil {
		return j.Report("", err.Error())
	}
	for _, holds := range locks {
		j.checkTokens(holds)
		slices.SortStableFunc(holds, func(a, b *hold) int { return cmp.Compare(a.grant.Revision, b.grant.Revision) })
		for i, held := range holds {
			if i+1 < len(holds) {
				j.checkHandover(held, holds[i+1])
			}
			j.checkWrites(held, holds[i+1:])
		}
	}
	return j.Report(
		fmt.Sprintf("%s, %s accepted and %d fenced off", text.Plural(j.grants, "grant"), text.Plural(j.accepted, "guarded write"), j.fenced),
		cmp.Or(ops.TooFew(j.grants, "lock", "granted"), ops.TooFew(j.accepted, "guarded write", "accepted")))
}

// locksOf returns the holds of each lock, in the order in which they were asked for.
func (j *judge) locksOf(h *history.History) ([][]*hold, error) {
	all, err := ops.Of(h, Property)
	var (
		locks   [][]*hold
		byName  = map[string]int{}
		byLease = map[string]*hold{}
	)
	for _, op := range all {
		held, done := byLease[op.Lease], op.OK() && !op.Refused
		switch {
		case op.F == history.OpenLease:
			if done {
				byLease[op.Lease] = &hold{lease: op}
			}
		case held == nil:
			return nil, fmt.Errorf("event %d uses a lease that was never opened", op.Call)
		case op.F == history.Acquire && done && held.grant == nil:
			i, ok := byName[op.Key]
			if !ok {
				i, byName[op.Key], locks = len(locks), len(locks), append(locks, nil)
			}
			held.grant, locks[i] = op, append(locks[i], held)
			j.grants++
		case op.F == history.Acquire && !done:
		case op.F == history.Release:
			held.asked = cmp.Or(held.asked, op)
			if done {
				held.released = cmp.Or(held.released, op)
			}
		case op.F != history.Write || held.grant == nil:
			return nil, fmt.Errorf("event %d is no %s that a lease can make", op.Call, op.F)
		case done:
			held.writes = append(held.writes, op)
			j.accepted++
		case op.OK():
			j.fenced++
		}
	}
	return locks, err
}

func citeGrant(h *hold) ops.Cited { return h.grant.Cite("acquire: token %d", h.grant.Revision) }

// checkTokens finds a grant whose token is no higher than that of an earlier one.
func (j *judge) checkTokens(holds []*hold) {
	returns := slices.SortedFunc(slices.Values(holds), func(a, b *hold) int { return cmp.Compare(a.grant.Return, b.grant.Return) })
	var newest *hold
	for _, h := range holds {
		for ; returns[0].grant.Before(h.grant); returns = returns[1:] {
			if newest == nil || returns[0].grant.Revision > newest.grant.Revision {
				newest = returns[0]
			}
		}
		if newest != nil && h.grant.Revision <= newest.grant.Revision {
			j.Add("token-order", fmt.Sprintf("%s was granted %s with token %d at %s, but %s had got token %d by %s",
				h.grant.Who(), h.grant.Key, h.grant.Revision, ops.Seconds(h.grant.To), newest.grant.Who(), newest.grant.Revision, ops.Seconds(newest.grant.To)),
				citeGrant(h), citeGrant(newest))
		}
	}
}

// checkHandover finds a grant that was made while the one before it had to stand.
func (j *judge) checkHandover(h, next *hold) {
	// The store may be counting a term from the moment the lease was asked for.
	expiry := h.lease.From + h.lease.Term
	switch {
	case next.grant.Before(h.grant):
		// The tokens are out of order, which has been reported.
	case h.grant.Revision == next.grant.Revision:
		if !h.grant.Before(next.grant) {
			j.Add("token-order", fmt.Sprintf("%s and %s were both granted %s with token %d", h.grant.Who(), next.grant.Who(), h.grant.Key, h.grant.Revision),
				citeGrant(next), citeGrant(h))
		}
	case next.grant.To < expiry && (h.asked == nil || next.grant.Before(h.asked)):
		j.Add("two-holders", fmt.Sprintf("%s was granted %s by %s, but %s had not released it, and its lease could not expire before %s",
			next.grant.Who(), h.grant.Key, ops.Seconds(next.grant.To), h.grant.Who(), ops.Seconds(expiry)),
			citeGrant(next), citeGrant(h), h.lease.Cite("open a lease of %v", h.lease.Term))
	}
}

// checkWrites finds writes that the store should have fenced off. The later
// holds are in the order of their tokens.
func (j *judge) checkWrites(h *hold, later []*hold) {
	later = later[sort.Search(len(later), func(i int) bool { return later[i].grant.Revision > h.grant.Revision }):]
	for _, w := range h.writes {
		wrote := func(but string) string {
			return fmt.Sprintf("%s wrote under %s with token %d at %s, but %s", w.Who(), w.Key, h.grant.Revision, ops.Seconds(w.To), but)
		}
		cited := w.Cite("guarded write: revision %d", w.Revision)
		switch {
		case len(later) > 0 && (later[0].grant.Revision <= w.Revision || later[0].grant.Before(w)):
			j.Add("unfenced-write", wrote(fmt.Sprintf("the lock had gone to %s with token %d", later[0].grant.Who(), later[0].grant.Revision)),
				cited, citeGrant(h), citeGrant(later[0]))
		case h.released != nil && h.released.Before(w):
			j.Add("write-after-release", wrote("it had released the lock by "+ops.Seconds(h.released.To)), cited, h.released.Cite("release"))
		}
	}
}
