package harness_test

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// gate lets one contender work at a time. It is open unless it has been shut.
type gate struct {
	opened atomic.Pointer[chan struct{}]
	// done counts the operations that succeeded.
	done atomic.Int64
}

func (g *gate) shut() { g.opened.CompareAndSwap(nil, new(make(chan struct{}))) }

func (g *gate) open() {
	if opened := g.opened.Swap(nil); opened != nil {
		close(*opened)
	}
}

func (g *gate) pass() {
	if opened := g.opened.Load(); opened != nil {
		<-*opened
	}
}

// contender is a gate, and the sums over the turns in which it was open.
type contender struct {
	gate
	took time.Duration
	ops  int64
	// cpu has an element for each group of processes that was metered.
	cpu []time.Duration
}

func (c *contender) rate() float64 { return float64(c.ops) / c.took.Seconds() }

// microsPerOp is the first group's processor time for each operation.
func (c *contender) microsPerOp() float64 { return c.cpu[0].Seconds() * 1e6 / float64(c.ops) }

// alternate gives each contender so many turns, in the order ABBA, so that
// neither noise nor a drift of the cluster's speed favours one.
func alternate(a, b *contender, turns int, turn time.Duration, metered ...[]testkit.Process) {
	a.shut()
	b.shut()
	defer a.open()
	defer b.open()
	a.cpu, b.cpu = make([]time.Duration, len(metered)), make([]time.Duration, len(metered))
	meter := func(c *contender, sign time.Duration) {
		for i, group := range metered {
			for _, p := range group {
				c.cpu[i] += sign * p.CPU()
			}
		}
	}
	for i := range 2 * turns {
		c := []*contender{a, b, b, a}[i%4]
		meter(c, -1)
		began, before := time.Now(), c.done.Load()
		c.open()
		time.Sleep(turn)
		c.shut()
		c.took, c.ops = c.took+time.Since(began), c.ops+c.done.Load()-before
		meter(c, +1)
	}
}

// rig is a run of the real harness whose clients and observer stop at a gate.
type rig struct {
	contender
	folder    results.Folder
	workloads []workloads.Workload
	// endpoints holds, by node, what the workload's clients connect through.
	endpoints sync.Map
	// stop interrupts the run and waits for its end.
	stop func()
}

// record starts a run, and returns once it has reached a phase. It settles for
// ever, unless it is stopped.
func record(b *testing.B, runtime cluster.Runtime, system systems.System, scenario string, until history.Phase) *rig {
	b.Helper()
	clustertest.Need(b, runtime)
	r := &rig{}
	configure := system.Configure
	system.Configure = func(c systems.Config) (systems.Adapter, error) {
		adapter, err := configure(c)
		return gatedAdapter{adapter, r}, err
	}
	register := workloads.All()[0]
	generator := register.New
	register.Name, register.New = "gated", func() workloads.Generator { return gatedGenerator{generator(), &r.gate} }
	r.workloads = []workloads.Workload{register}

	sc, err := plan.Parse("bench.yaml", strings.NewReader("system: "+system.Name+"\n"+scenario), nemesis.Kinds())
	expect.NoError(b, err)
	reached := make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	job, err := harness.Prepare(sc, harness.Options{
		Runtime: runtime, Systems: []systems.System{system}, Workloads: r.workloads,
		Progress: func(p harness.Progress) {
			if p.Phase == until {
				reach()
			}
		},
	})
	expect.NoError(b, err)
	r.folder, err = results.Create(b.TempDir(), "bench")
	expect.NoError(b, err)

	ctx, interrupt := context.WithCancel(b.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := job.Record(ctx, r.folder); err != nil || ctx.Err() == nil {
			b.Errorf("the run ended too soon, or badly: %v", err)
		}
	}()
	r.stop = func() { r.open(); interrupt(); <-ended }
	b.Cleanup(r.stop)
	select {
	case <-reached:
	case <-ended:
		h, err := r.folder.History()
		expect.NoError(b, err)
		b.Fatalf("%+v", h.End())
	}
	return r
}

type gatedGenerator struct {
	workloads.Generator
	gate *gate
}

func (g gatedGenerator) Client(rng *rand.Rand) func(context.Context, *workloads.Session) {
	turn := g.Generator.Client(rng)
	return func(ctx context.Context, s *workloads.Session) {
		g.gate.pass()
		if turn(ctx, s); !s.Failing() {
			g.gate.done.Add(1)
		}
	}
}

type gatedAdapter struct {
	systems.Adapter
	rig *rig
}

func (a gatedAdapter) Rules() history.Rules {
	rules := a.Adapter.Rules()
	rules.Window = time.Hour
	return rules
}

// Connect holds up the observer's requests while the gate is shut, so that the
// baseline does not pay for them.
func (a gatedAdapter) Connect(e systems.Endpoint) systems.Conn {
	switch dial := e.Dial; {
	case e.Run != nil:
		e.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			conn, err := dial(ctx, to)
			if err != nil {
				return nil, err
			}
			return gatedConn{conn, &a.rig.gate}, nil
		}
	case dial != nil:
		a.rig.endpoints.Store(e.Node.Node, e)
	}
	return a.Adapter.Connect(e)
}

type gatedConn struct {
	net.Conn
	gate *gate
}

func (c gatedConn) Write(p []byte) (int, error) {
	c.gate.pass()
	return c.Conn.Write(p)
}

// loop runs a baseline's clients, each of which reports whether its operation succeeded.
func (c *contender) loop(clients int, client func(i int) func() bool) (stop func()) {
	var (
		stopped atomic.Bool
		all     sync.WaitGroup
	)
	for i := range clients {
		operate := client(i)
		all.Go(func() {
			for c.pass(); !stopped.Load(); c.pass() {
				if operate() {
					c.done.Add(1)
				}
			}
		})
	}
	return func() { stopped.Store(true); c.open(); all.Wait() }
}
