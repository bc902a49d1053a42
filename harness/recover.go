package harness

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/workloads"
)

// briskGap is the pause between a recovering client's turns once it has sped up.
const briskGap = 20 * time.Millisecond

// recoveryGap is the pause after a recovering client's turn, counted from 0, where so many
// clients share a rate. They begin at that rate, which is enough for common operations. At a low
// one a rare kind of operation could take minutes to come up, so they speed up with every turn,
// and all their slow turns together take at most half a window.
func recoveryGap(rate, clients, turn int, window time.Duration) time.Duration {
	const speedUp = 0.9
	if rate == 0 {
		return 0
	}
	atRate := time.Duration(clients) * time.Second / time.Duration(rate)
	longest := time.Duration(float64(window/2) * (1 - speedUp) * math.Pow(speedUp, float64(turn)))
	return min(atRate, max(briskGap, longest))
}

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
	nodes := recovery.Servers(l.header, l.board.MustServe())
	for i, node := range nodes {
		for w, generator := range l.generators {
			name := l.workloads[w].Name
			if !l.recovery.owes(name, node.Node) {
				continue
			}
			needed = true
			turn := generator.Client(rand.New(rand.NewPCG(^uint64(*l.scenario.Seed), uint64(w+1)<<32|uint64(i))))
			clients.Go(func() { l.recoverThrough(ctx, name, node, turn, len(nodes), until) })
		}
	}
	clients.Wait()
	return needed
}

func (l *load) recoverThrough(ctx context.Context, workload string, node history.Identity, turn func(context.Context, *workloads.Session), clients int, until time.Duration) {
	session := l.session(workload, node)
	defer func() { _ = session.Conn.Close() }()
	var calm int
	for i := 0; l.recovery.owes(workload, node.Node) && l.log.Now() < until; i++ {
		began := time.Now()
		turn(ctx, session)
		wait := recoveryGap(*l.scenario.Rate, clients, i, l.header.Rules.Window) - time.Since(began)
		calm++
		if session.Failing() {
			wait, calm = max(wait, backOff), 0
		}
		if l.try != nil && calm == calmTurns || pause.For(ctx, wait) != nil {
			return
		}
	}
}
