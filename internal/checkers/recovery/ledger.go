package recovery

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// leastFailures is how many in a row are no accident.
const leastFailures = 3

// Ledger follows a history, and knows which operations have yet to succeed. The
// harness asks it when its clients may stop, and the checker asks it the same
// at the end. It is not safe for concurrent use.
type Ledger struct {
	header history.Header
	// healed is the time of PhaseSettle, once hasHealed. closing is set from PhaseFinal on.
	healed             time.Duration
	hasHealed, closing bool
	// calls holds the open operations that were called after the heal.
	calls map[int64]history.Event
	// kinds lists, for each workload, those that it declares and those that it has tried.
	kinds  map[string][]*kind
	routes map[route]*attempts
	// unread holds the closing requests whose last try failed.
	unread map[closingRequest]history.Event
}

// kind is one kind of operation of one workload, over the whole run.
type kind struct {
	f                                history.Func
	declared, succeeded, unsupported bool
}

// route is one kind of operation of one workload, through one node.
type route struct {
	workload, node string
	f              history.Func
}

type closingRequest struct {
	route
	key string
}

// attempts is what became of a route's operations.
type attempts struct {
	// ever means that one has succeeded, and recovered that one has since the heal.
	ever, recovered bool
	// failures counts those since the heal or the last success. They run from the
	// call in since to the outcome in end.
	failures   int
	since, end history.Event
}

// NewLedger returns a ledger that has seen no event.
func NewLedger(h history.Header) *Ledger {
	l := &Ledger{
		header: h, calls: map[int64]history.Event{}, kinds: map[string][]*kind{},
		routes: map[route]*attempts{}, unread: map[closingRequest]history.Event{},
	}
	for workload, declared := range h.Operations {
		for _, f := range declared {
			l.kind(workload, f).declared = true
		}
	}
	return l
}

func (l *Ledger) kind(workload string, f history.Func) *kind {
	for _, k := range l.kinds[workload] {
		if k.f == f {
			return k
		}
	}
	k := &kind{f: f}
	l.kinds[workload] = append(l.kinds[workload], k)
	return k
}

func (l *Ledger) attempts(r route) *attempts {
	if l.routes[r] == nil {
		l.routes[r] = &attempts{}
	}
	return l.routes[r]
}

// Observe takes the next event.
func (l *Ledger) Observe(e history.Event) {
	switch op := e.Op; {
	case e.Phase == history.PhaseSettle:
		l.healed, l.hasHealed = e.Time, true
	case e.Phase == history.PhaseFinal:
		l.closing = true
	// A receive is no request: it tells what a watch delivered, which the property watch judges.
	case op == nil || op.F == history.Receive:
	case op.Outcome != history.Begin:
		l.ended(e)
	case l.hasHealed:
		l.calls[op.ID] = e
	}
}

func (l *Ledger) ended(e history.Event) {
	op := e.Op
	r := route{op.Workload, op.Node, op.F}
	k, a := l.kind(op.Workload, op.F), l.attempts(r)
	answered := op.Outcome == history.OK
	// A compare-and-set or a lock that is always turned down has not recovered.
	succeeded := answered && (!k.declared || !op.Refused && !op.Compacted)
	k.succeeded, k.unsupported, a.ever = k.succeeded || succeeded, k.unsupported || op.Unsupported, a.ever || succeeded

	call, afterHeal := l.calls[op.ID]
	delete(l.calls, op.ID)
	if !afterHeal || op.Unsupported {
		return
	}
	if l.closing && !answered {
		l.unread[closingRequest{r, op.Key}] = e
	} else if l.closing {
		delete(l.unread, closingRequest{r, op.Key})
	}
	a.recovered = a.recovered || succeeded
	if answered && a.recovered {
		a.failures = 0
		return
	}
	if a.failures == 0 {
		a.since = call
	}
	a.failures, a.end = a.failures+1, e
}

// Owes reports whether a workload has yet to recover through a node.
func (l *Ledger) Owes(workload, node string) bool {
	return len(l.owed(workload, node)) > 0 || !l.anySucceeded(workload, node)
}

// owed lists the kinds of operation that must still succeed through a node.
func (l *Ledger) owed(workload, node string) []history.Func {
	var owed []history.Func
	for _, k := range l.kinds[workload] {
		through := []string{node}
		if l.leaderOnly(k.f) {
			through = l.header.Nodes
		}
		works := func(node string) bool { return k.works(l.attempts(route{workload, node, k.f})) }
		if !k.unsupported && !slices.ContainsFunc(through, works) {
			owed = append(owed, k.f)
		}
	}
	return owed
}

func (l *Ledger) leaderOnly(f history.Func) bool {
	return l.header.Rules.LeaderWrites && f != history.Read && f != history.Watch
}

// works asks less of a kind that the workload does not declare, such as a
// compaction: it may be too rare to be tried again through each node.
func (k *kind) works(a *attempts) bool {
	if k.declared {
		return a.recovered && a.failures == 0
	}
	return k.succeeded && a.failures < leastFailures
}

func (l *Ledger) anySucceeded(workload, node string) bool {
	for r, a := range l.routes {
		if r.workload == workload && a.recovered && (r.node == node || l.leaderOnly(r.f)) {
			return true
		}
	}
	return false
}
