package recovery

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// Cancelled is the Error of a request that its client gave up on purpose. Its outcome
// is unknown, and says nothing about the cluster's health.
const Cancelled = "cancelled by the client"

// Ledger follows a history, and knows which operations have yet to succeed. The
// harness asks it when its clients may stop, and the checker asks it the same
// at the end. It is not safe for concurrent use.
type Ledger struct {
	header history.Header
	phase  history.Phase
	// rounds holds the one after the heal, and then the one after the final join.
	rounds []*round
	// calls holds the open operations that were called in the last round.
	calls map[int64]history.Event
	// kinds lists, for each workload, those that it declares and those that it has tried.
	kinds map[string][]*kind
	// worked holds the routes that have succeeded at any time.
	worked map[route]bool
}

// round is a time in which every kind of operation must succeed anew.
type round struct {
	start time.Duration
	// after names its start in a sentence: "after the heal".
	after string
	// nodes are those through which clients have tried, before the closing requests.
	nodes  []string
	routes map[route]*attempts
	// unread holds the closing requests whose last try failed.
	unread map[closingRequest]history.Event
	// granted holds the keys on which a kind has succeeded, through any node.
	granted map[keyedKind]bool
}

type keyedKind struct {
	workload, key string
	f             history.Func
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

// NewLedger returns a ledger that has seen no event.
func NewLedger(h history.Header) *Ledger {
	l := &Ledger{header: h, calls: map[int64]history.Event{}, kinds: map[string][]*kind{}, worked: map[route]bool{}}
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

func (r *round) attempts(route route) *attempts {
	if r.routes[route] == nil {
		r.routes[route] = &attempts{keys: map[string]*streak{}}
	}
	return r.routes[route]
}

func (l *Ledger) current() *round { return l.rounds[len(l.rounds)-1] }

func (l *Ledger) closing() bool {
	return l.phase == history.PhaseFinal || l.phase == history.PhaseReread
}

// Observe takes the next event.
func (l *Ledger) Observe(e history.Event) {
	switch op := e.Op; {
	case e.Phase != "":
		l.enter(e)
	// A receive is no request: it tells what a watch delivered, which the property watch judges.
	case op == nil || op.F == history.Receive:
	case op.Outcome != history.Begin:
		l.ended(e)
	case len(l.rounds) > 0:
		l.calls[op.ID] = e
		if r := l.current(); !l.closing() {
			r.nodes = appendNew(r.nodes, op.Node)
		}
	}
}

func (l *Ledger) enter(e history.Event) {
	begin := func(after string) {
		l.rounds = append(l.rounds, &round{
			start: e.Time, after: after,
			routes: map[route]*attempts{}, unread: map[closingRequest]history.Event{}, granted: map[keyedKind]bool{},
		})
		clear(l.calls)
	}
	l.phase = e.Phase
	switch {
	case e.Phase == history.PhaseSettle:
		begin("after the heal")
	case e.Phase == history.PhaseJoined:
		begin("after the join")
	// A cluster that was in trouble already gets no clients after the join.
	case e.Phase == history.PhaseReread && len(l.rounds) > 1 && len(l.current().nodes) == 0:
		l.rounds = l.rounds[:1]
	}
}

func (l *Ledger) ended(e history.Event) {
	op := e.Op
	route, k := route{op.Workload, op.Node, op.F}, l.kind(op.Workload, op.F)
	answered := op.Outcome == history.OK
	// A compare-and-set or a lock that is always turned down has not recovered.
	succeeded := answered && (!k.declared || !op.Refused && !op.Compacted)
	k.succeeded, k.unsupported = k.succeeded || succeeded, k.unsupported || op.Unsupported
	if succeeded {
		l.worked[route] = true
	}

	call, inRound := l.calls[op.ID]
	delete(l.calls, op.ID)
	if !inRound || op.Unsupported || op.Error == Cancelled {
		return
	}
	r := l.current()
	a := r.attempts(route)
	a.recovered = a.recovered || succeeded
	// Closing requests stop at their first answer, and undeclared kinds may be rare.
	plentiful := k.declared && !l.closing()
	keyed := keyedKind{op.Workload, op.Key, op.F}
	if succeeded {
		r.granted[keyed] = true
	}
	// One lock can be held for good while the others change hands. A refusal is
	// an answer about its key only once somebody has succeeded there.
	stuck := plentiful && op.Refused && op.Key != "" && !r.granted[keyed]
	switch {
	case stuck && a.recovered:
		a.answered("", inARow)
	case !answered || !a.recovered:
		a.trouble.add(call, e, a.answers)
	case plentiful || k.declared && a.trouble.patchy:
		a.answered(op.Key, inARow)
	default:
		a.answered(op.Key, 1)
	}
	switch request := (closingRequest{route, op.Key}); {
	case stuck:
		a.keyFailed(call, e)
	case answered:
		delete(r.unread, request)
	case l.closing():
		r.unread[request] = e
	case plentiful && op.Key != "":
		a.keyFailed(call, e)
	}
}

// Owes reports whether a workload has yet to recover through a node: since the
// heal, or since the final join once that is past.
func (l *Ledger) Owes(workload, node string) bool {
	if len(l.rounds) == 0 {
		return true
	}
	r := l.current()
	return len(l.owed(r, workload, node)) > 0 || !l.anySucceeded(r, workload, node)
}

// owed lists the kinds of operation that must still succeed through a node.
func (l *Ledger) owed(r *round, workload, node string) []history.Func {
	var owed []history.Func
	for _, k := range l.kinds[workload] {
		through := []string{node}
		if l.leaderOnly(k.f) {
			through = l.header.Nodes
		}
		works := func(node string) bool { return k.works(r.attempts(route{workload, node, k.f})) }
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
		return a.recovered && a.trouble.failures == 0 && len(a.keys) == 0
	}
	return k.succeeded && a.trouble.failures < inARow
}

func (l *Ledger) anySucceeded(r *round, workload, node string) bool {
	for route, a := range r.routes {
		if route.workload == workload && a.recovered && (route.node == node || l.leaderOnly(route.f)) {
			return true
		}
	}
	return false
}
