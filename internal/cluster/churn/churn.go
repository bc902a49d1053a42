// Package churn tests that tracing does a server no harm. It arms and disarms
// breakpoints again and again, amid the other faults that stop a process.
package churn

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/expect"
)

// patience bounds a cycle, which takes milliseconds unless the server is wedged.
const patience = time.Minute

// Server is a server that is running, and under load.
type Server struct {
	Node    *cluster.Node
	Process string
	// Busy are points that the load reaches without end. Others need not be reached.
	Busy, Others []cluster.Breakpoint
	// Serve returns once the server has answered a request correctly.
	Serve func(context.Context) error
}

// Run fails the test unless the server answers after each of so many cycles. It returns the number of holds.
func Run(t *testing.T, s Server, cycles int, seed uint64) (holds int) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	done := 0
	defer func() {
		if t.Failed() {
			t.Logf("%d cycles of seed %d were done", done, seed)
		}
	}()
	for ; done < cycles; done++ {
		holds += s.cycle(t, random)
	}
	_, err := s.Node.SetSkew(t.Context(), cluster.Skew{ID: 1})
	expect.NoError(t, err)
	return holds
}

func (s Server) cycle(t *testing.T, random *rand.Rand) (holds int) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	n := s.Node
	done := func(_ any, err error) {
		t.Helper()
		expect.NoError(t, err)
	}
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	arm := func(id int, points []cluster.Breakpoint) cluster.Breakpoint {
		b := pick(random, points...)
		b.ID, b.Process = id, s.Process
		b.Nth, b.Hold = pick(random, 1, 2, 10, math.MaxInt32), pick(random, 0, time.Millisecond, time.Hour)
		done(n.Arm(ctx, b))
		return b
	}
	signal := func(sig cluster.Signal, want cluster.State) {
		t.Helper()
		expect.NoError(t, n.Signal(ctx, s.Process, sig))
		state, err := n.State(ctx, s.Process)
		if err != nil || state != want {
			t.Fatalf("after %s the server is %s: %v", sig, state, err)
		}
	}

	armedInPause := oneIn(10)
	if armedInPause {
		signal(cluster.Stop, cluster.Paused)
	}
	first := arm(1, s.Busy)
	if armedInPause {
		signal(cluster.Continue, cluster.Running)
	}
	if first.Nth < math.MaxInt32 && !oneIn(4) {
		done(n.AwaitStage(ctx, 1, cluster.Holding))
	}
	if oneIn(2) {
		arm(2, pick(random, s.Busy, s.Others))
	}
	if oneIn(10) {
		done(n.BeginCoverage(ctx, cluster.Coverage{ID: 1, Process: s.Process}))
	}
	if oneIn(10) {
		expect.NoError(t, n.BeginCycle(ctx, cluster.Cycle{ID: 1, Frozen: 2 * time.Millisecond, Run: 2 * time.Millisecond, Process: s.Process}))
	}
	// A skew lasts into later cycles, so a strobe attaches and detaches among their steps.
	if oneIn(12) {
		done(n.SetSkew(ctx, pick(random, cluster.Skew{ID: 1}, cluster.Skew{ID: 1, Offset: time.Minute}, cluster.Skew{ID: 1, Offset: -time.Minute, Period: cluster.MinPeriod})))
	}
	time.Sleep(time.Duration(random.Int64N(int64(3 * time.Millisecond))))
	done(n.EndCycle(ctx, 1))
	disarmedInPause := oneIn(4)
	if disarmedInPause {
		signal(cluster.Stop, cluster.Paused)
	}
	for id := 1; id <= 2; id++ {
		progress, err := n.Disarm(ctx, id)
		expect.NoError(t, err)
		if progress.Reached {
			holds++
		}
	}
	done(n.EndCoverage(ctx, 1))
	if disarmedInPause {
		state, err := n.State(ctx, s.Process)
		if err != nil || state != cluster.Paused {
			t.Fatalf("a paused server is %s after it was disarmed: %v", state, err)
		}
		signal(cluster.Continue, cluster.Running)
	}
	expect.NoError(t, s.Serve(ctx))
	return holds
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
