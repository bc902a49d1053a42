//go:build linux

package clustertest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// testCycles measures the gaps in what a process sends while it is frozen again and again.
func testCycles(t *testing.T, runtime cluster.Runtime) {
	_, nodes := rig(t, runtime, 2)
	a, b := nodes[0], nodes[1]
	b.startSinks(t)
	s := stream{from: a, to: b, port: sinkPort, count: 200 * int(lifetime.Seconds()), rate: 200}
	must(t, a.Start(t.Context(), s.sender()))
	s.await(t, 1)
	// frozenShare watches for a while, and sums the gaps of at least some length.
	frozenShare := func(least time.Duration) float64 {
		s.take(t)
		arrivals := s.await(t, 2*s.rate)
		var frozen time.Duration
		for i := 1; i < len(arrivals); i++ {
			if gap := arrivals[i].Sent - arrivals[i-1].Sent; gap >= least {
				frozen += gap
			}
		}
		return frozen.Seconds() / (arrivals[len(arrivals)-1].Sent - arrivals[0].Sent).Seconds()
	}
	end := func(t *testing.T, id int) cluster.Freezes {
		freezes, err := a.EndCycle(t.Context(), id)
		must(t, err)
		return freezes
	}

	for name, cycle := range map[string]cluster.Cycle{
		"starve":  {ID: 1, Frozen: 80 * time.Millisecond, Run: 20 * time.Millisecond},
		"stutter": {ID: 2, Frozen: 250 * time.Millisecond, Run: 250 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			must(t, a.BeginCycle(t.Context(), cycle))
			want := cycle.Frozen.Seconds() / (cycle.Frozen + cycle.Run).Seconds()
			near(t, "the share of time frozen", want, 0.12, func() float64 { return frozenShare(cycle.Frozen * 3 / 4) })
			equal(t, "several freezes are counted", end(t, cycle.ID).Count >= 2, true)
			near(t, "the share after the heal", 0, 0.2, func() float64 { return frozenShare(cycle.Frozen * 3 / 4) })
		})
	}

	t.Run("a pause and a cycle end apart", func(t *testing.T) {
		must(t, a.BeginCycle(t.Context(), cluster.Cycle{ID: 3, Frozen: time.Hour, Run: time.Millisecond}))
		must(t, a.Signal(t.Context(), "pulse", cluster.Stop))
		must(t, a.Signal(t.Context(), "pulse", cluster.Continue))
		a.wantState(t, "pulse", cluster.Running)
		resumed := wallClock()
		time.Sleep(moment)
		must(t, a.Signal(t.Context(), "pulse", cluster.Stop))
		end(t, 3)
		a.wantState(t, "pulse", cluster.Paused)
		equal(t, "it ran", slices.ContainsFunc(s.take(t), func(a arrival) bool { return a.Sent > resumed }), false)
		must(t, a.Signal(t.Context(), "pulse", cluster.Continue))
		s.await(t, 1)
	})
}

// scribble writes a new file of 64 KiB, and prints what came of it.
func scribble(args []string) error {
	err := os.WriteFile(args[0], make([]byte, 64<<10), 0o600)
	if errors.Is(err, syscall.ENOSPC) {
		fmt.Print("full")
		return nil
	}
	fmt.Print("written")
	return err
}

func testDisk(t *testing.T, runtime cluster.Runtime) {
	const size = 8 << 20
	network := createWith(t, runtime, 2, cluster.Spec{DataSize: size})
	a, b := connect(t, network.Slots()[0], false), connect(t, network.Slots()[1], false)
	in := func(name string) string { return path.Join(cluster.DataDir, name) }

	t.Run("full", func(t *testing.T) {
		must(t, a.WriteFile(t.Context(), in("old"), make([]byte, 1<<20), 0o600))
		taken, err := a.FillDisk(t.Context())
		must(t, err)
		equal(t, "the bytes taken", taken, size-1<<20)
		equal(t, "a write", a.play(t, "scribble", in("new")), "full")
		equal(t, "a write beside the data", a.play(t, "scribble", "new"), "written")
		equal(t, "a write on another node", b.play(t, "scribble", in("new")), "written")
		must(t, a.WriteFile(t.Context(), in("config"), []byte("the controller still writes"), 0o600))
		must(t, a.RemoveAll(t.Context(), cluster.DataDir))
		eventually(t, "the freed room is taken too", func() bool {
			must(t, a.RemoveAll(t.Context(), in("new")))
			return a.play(t, "scribble", in("new")) == "full"
		})
		must(t, a.FreeDisk(t.Context()))
		equal(t, "a write after the heal", a.play(t, "scribble", in("new")), "written")
	})

	t.Run("only a limited directory is filled", func(t *testing.T) {
		_, nodes := rig(t, runtime, 1)
		must(t, nodes[0].MkdirAll(t.Context(), cluster.DataDir))
		_, err := nodes[0].FillDisk(t.Context())
		wantError(t, err, "not a tmpfs of its own")
	})

	log := append(bytes.Repeat([]byte("x"), 1000), make([]byte, 9000)...)
	inflict := func(t *testing.T, damage cluster.Damage) string {
		must(t, a.WriteFile(t.Context(), in("log"), log, 0o600))
		damage.Dir = cluster.DataDir
		wounds, err := a.Inflict(t.Context(), damage)
		must(t, err)
		equal(t, "the files harmed", len(wounds), 1)
		return a.read(t, in("log"))
	}

	t.Run("truncate", func(t *testing.T) {
		equal(t, "what is left", inflict(t, cluster.Damage{Truncate: 100}), strings.Repeat("x", 900))
	})

	t.Run("flip", func(t *testing.T) {
		after := inflict(t, cluster.Damage{Flip: 7})
		equal(t, "the length", len(after), len(log))
		equal(t, "the bytes that are as they were", strings.Count(after, "x"), 1000-7)
	})
}

func testSurvey(t *testing.T, runtime cluster.Runtime) {
	lacks, err := cluster.Survey(t.Context(), runtime, "")
	must(t, err)
	for _, feature := range cluster.Features() {
		_, tried := lacks[feature]
		equal(t, string(feature)+" was tried", tried, true)
		equal(t, fmt.Sprintf("it can %s (%v)", feature, lacks[feature]), lacks[feature] == nil, skewable || feature != cluster.Skewing && feature != cluster.Tracing && feature != cluster.Tracking)
	}
}
