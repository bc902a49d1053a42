package harness

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/workloads"
)

// recoveryGap is the pause between a recovering client's turns. It does not follow
// the run's rate, at which a rare kind of operation could take minutes to come up.
const recoveryGap = 20 * time.Millisecond

// ledger is the recovery checker's own account, kept while the run goes on.
type ledger struct {
	mu sync.Mutex
	*recovery.Ledger
}

func (l *ledger) observe(e history.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Observe(e)
}

func (l *ledger) owes(workload, node string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Owes(workload, node)
}

// owes reports whether any workload has yet to recover through a node.
func (r *run) owes(node history.Identity) bool {
	return slices.ContainsFunc(r.header.Workloads, func(workload string) bool { return r.recovery.owes(workload, node.Node) })
}

// recover gives each workload a client on every node through which it has yet to
// recover. They go on until it has, or until the failure has outlasted the deadline.
// It reports whether any was needed.
func (l *load) recover(ctx context.Context) (needed bool) {
	until := max(l.deadline(), l.log.Now()) + l.header.Rules.Window/2
	var clients sync.WaitGroup
	for i, node := range recovery.Servers(l.header, l.board.MustServe()) {
		for w, generator := range l.generators {
			name := l.workloads[w].Name
			if !l.recovery.owes(name, node.Node) {
				continue
			}
			needed = true
			turn := generator.Client(rand.New(rand.NewPCG(^uint64(*l.scenario.Seed), uint64(w+1)<<32|uint64(i))))
			clients.Go(func() { l.recoverThrough(ctx, name, node, turn, until) })
		}
	}
	clients.Wait()
	return needed
}

func (l *load) recoverThrough(ctx context.Context, workload string, node history.Identity, turn func(context.Context, *workloads.Session), until time.Duration) {
	session := l.session(workload, node)
	defer func() { _ = session.Conn.Close() }()
	for l.recovery.owes(workload, node.Node) && l.log.Now() < until {
		turn(ctx, session)
		wait := recoveryGap
		if session.Failing() {
			wait = backOff
		}
		if pause.For(ctx, wait) != nil {
			return
		}
	}
}
