package harness

import (
	"context"
	"math/rand/v2"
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
		if wait = time.Duration(rng.Float64()*2*float64(gap)) - time.Since(began); session.Failing() {
			wait = max(wait, backOff)
		}
	}
}

func (l *load) session(workload string, node history.Identity) *workloads.Session {
	return l.recorder.Session(workload, node.Node, l.adapter.Connect(systems.Endpoint{Node: node, Dial: l.network.Dial, Abort: l.abort}))
}

func (l *load) stop() {
	l.end()
	l.clients.Wait()
}

// finish sends each workload's closing requests through every running node, and
// then compares what the members hold.
func (l *load) finish(ctx context.Context) {
	var all sync.WaitGroup
	for _, node := range l.nemesis.Servers() {
		if _, _, running := l.nemesis.Running(node.Node); !running {
			continue
		}
		for i, generator := range l.generators {
			all.Go(func() {
				session := l.session(l.workloads[i].Name, node)
				defer func() { _ = session.Conn.Close() }()
				generator.Final(ctx, session)
			})
		}
	}
	all.Wait()
	l.compareReplicas(ctx)
}
