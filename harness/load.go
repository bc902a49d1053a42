package harness

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	// backOff keeps a client of a dead node from filling the history with refusals.
	backOff = 50 * time.Millisecond
	// regroup is how often clients are spread over the nodes afresh.
	regroup = 100 * time.Millisecond
)

// load is the clients of all workloads.
type load struct {
	*run
	recorder   *workloads.Recorder
	generators []workloads.Generator
	servers    atomic.Pointer[[]history.Identity]
	// end tells clients to begin no further request. Those under way are let
	// finish, so that stopping makes no outcome unknown.
	end     context.CancelFunc
	clients sync.WaitGroup
	// due is the deadline after the heal, on the run's clock. It is 0 until then.
	due atomic.Int64
}

func (l *load) setDeadline(at time.Duration) { l.due.Store(int64(at)) }

func (l *load) deadline() time.Duration { return time.Duration(l.due.Load()) }

// patience lasts until the deadline, and for a window at least.
func (l *load) patience() time.Duration {
	return max(l.deadline()-l.log.Now(), l.header.Rules.Window)
}

func (r *run) startLoad(ctx context.Context) *load {
	l := &load{run: r, recorder: &workloads.Recorder{Log: r.log, Timeout: r.system.Pace.Operation}}
	r.nemesis.BeginRequests(l.recorder)
	var going context.Context
	going, l.end = context.WithCancel(ctx)
	l.servers.Store(new(r.nemesis.Servers()))
	l.clients.Go(func() {
		for pause.For(going, regroup) == nil {
			l.servers.Store(new(r.nemesis.Servers()))
		}
	})
	for w, workload := range r.workloads {
		generator := workload.New()
		l.generators = append(l.generators, generator)
		for i := range r.scenario.Concurrency {
			rng := rand.New(rand.NewPCG(uint64(*r.scenario.Seed), uint64(w+1)<<32|uint64(i)))
			turn := generator.Client(rng)
			l.clients.Go(func() { l.client(ctx, going, workload.Name, i, rng, turn) })
		}
	}
	return l
}

// client takes turns on one node. When membership changes and it is given
// another node or address, it goes on as a new process.
func (l *load) client(ctx, going context.Context, workload string, i int, rng *rand.Rand, turn func(context.Context, *workloads.Session)) {
	var (
		home    history.Identity
		session *workloads.Session
		gap     time.Duration
	)
	hangUp := func() {
		if session != nil {
			_ = session.Conn.Close()
		}
	}
	defer hangUp()
	if rate := *l.scenario.Rate; rate > 0 {
		gap = time.Duration(l.scenario.Concurrency) * time.Second / time.Duration(rate)
	}
	for wait := time.Duration(0); pause.For(going, wait) == nil; {
		servers := *l.servers.Load()
		if len(servers) == 0 {
			wait = regroup
			continue
		}
		if now := servers[i%len(servers)]; now.Node != home.Node || now.Addr != home.Addr {
			hangUp()
			home, session = now, l.session(workload, now)
		}
		began := time.Now()
		turn(ctx, session)
		// Uneven gaps make clients overlap in ever different ways.
		wait = time.Duration(rng.Float64()*2*float64(gap)) - time.Since(began)
		if session.Failing() {
			wait = max(wait, backOff)
		}
	}
	if session != nil && l.deadline() > 0 && ctx.Err() == nil {
		session.Patience = l.patience()
		session.Finish(ctx)
	}
}

func (l *load) session(workload string, node history.Identity) *workloads.Session {
	return l.recorder.Session(workload, node.Node, l.adapter.Connect(systems.Endpoint{Node: node, Dial: l.network.Dial, Abort: l.abort, Names: l.nemesis.Names}))
}

func (l *load) stop() {
	l.end()
	l.clients.Wait()
}

// finish sends each workload's closing requests through those of the nodes that
// run, and then compares what the members hold.
func (l *load) finish(ctx context.Context, nodes []history.Identity) {
	var all sync.WaitGroup
	for _, node := range nodes {
		if _, _, running := l.nemesis.Running(node.Node); !running {
			continue
		}
		mustServe := slices.ContainsFunc(l.board.MustServe(), func(id history.Identity) bool { return id.Node == node.Node })
		for i, generator := range l.generators {
			name := l.workloads[i].Name
			// Where clients have failed until the deadline, there is nothing more to learn.
			hopeless := l.newcomer.Load() == nil && l.recovery.owes(name, node.Node)
			all.Go(func() {
				session := l.session(name, node)
				defer func() { _ = session.Conn.Close() }()
				if mustServe && !hopeless {
					session.Patience = l.patience()
				}
				generator.Final(ctx, session)
			})
		}
	}
	all.Wait()
	l.compareReplicas(ctx)
}
