package harness_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/systems"
)

// standInSystem has servers that sleep and a client that does nothing.
func standInSystem(poll time.Duration) systems.System {
	return systems.System{
		Name: "nothing", Version: "v1.0.0", Kinds: []string{"server"}, Fixed: true,
		Programs:  []systems.Program{{Name: "sleep", Command: "sleep"}},
		Pace:      systems.Pace{Operation: time.Second, Request: time.Second},
		Configure: func(systems.Config) (systems.Adapter, error) { return standIn{poll}, nil },
	}
}

type standIn struct{ poll time.Duration }

func (s standIn) Rules() history.Rules {
	return history.Rules{Deadline: time.Minute, Poll: s.poll, Patience: time.Second, Layers: []history.Layer{{Name: "members"}}}
}

func (standIn) Launch(systems.Launch) (systems.Setup, error) {
	return systems.Setup{Processes: []cluster.Process{{Name: "sleep", Path: "sleep", Args: []string{"3600"}}}}, nil
}

func (s standIn) Connect(systems.Endpoint) systems.Conn { return s }

func (standIn) View(context.Context, string) (view history.View, _ error) {
	for _, name := range []string{"n1", "n2", "n3"} {
		view.Members = append(view.Members, history.Member{Name: name, Status: history.Alive})
	}
	return view, nil
}

func (standIn) Serve(context.Context) error                  { return nil }
func (standIn) Close() error                                 { return nil }
func (standIn) Read(context.Context, string) (string, error) { return "1", nil }
func (standIn) Write(context.Context, string, string) error  { return nil }

func (standIn) CompareAndSet(_ context.Context, _, old, _ string) (string, error) { return old, nil }

func BenchmarkOverheadRecording(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for b.Loop() {
		r := record(b, local.New(), standInSystem(500*time.Millisecond), flatOut, history.PhaseFaults)
		var plain contender
		stop := plain.loop(clients, plainLog(b))
		alternate(&r.contender, &plain, 12, 250*time.Millisecond, []testkit.Process{testkit.Self()})
		stop()
		r.stop()
		r.wantAllRecorded(b)
		b.ReportMetric(r.rate(), "ops/s")
		testkit.Row("sunder | %.0f | %.1f µs", r.rate(), r.microsPerOp())
		testkit.Row("`encoding/json` behind a lock | %.0f | %.1f µs", plain.rate(), plain.microsPerOp())
	}
}

// plainLog is the least that anyone would write to log an operation's two events.
func plainLog(b *testing.B) func(client int) func() bool {
	file, err := os.Create(filepath.Join(b.TempDir(), "plain.jsonl"))
	expect.NoError(b, err)
	b.Cleanup(func() { _ = file.Close() })
	var (
		mu    sync.Mutex
		ids   atomic.Int64
		enc   = json.NewEncoder(bufio.NewWriterSize(file, 64<<10))
		start = time.Now()
	)
	log := func(op *history.Op, outcome history.Outcome) bool {
		mu.Lock()
		defer mu.Unlock()
		op.Outcome = outcome
		return enc.Encode(history.Event{Time: time.Since(start), Op: op}) == nil
	}
	return func(client int) func() bool {
		return func() bool {
			id := ids.Add(1)
			op := &history.Op{ID: id, Workload: "gated", Process: client, Node: "n1", F: history.Write, Key: "k1", Value: strconv.FormatInt(id, 10)}
			return log(op, history.Begin) && log(op, history.OK)
		}
	}
}

// wantAllRecorded checks that the file holds both events of every operation that was counted.
func (r *rig) wantAllRecorded(b *testing.B) {
	file, err := os.Open(r.historyPath())
	expect.NoError(b, err)
	defer func() { _ = file.Close() }()
	var begun, ok int64
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case !bytes.Contains(line, []byte(`"op":{`)):
		case bytes.Contains(line, []byte(`"outcome":"begin"`)):
			begun++
		case bytes.Contains(line, []byte(`"outcome":"ok"`)):
			ok++
		}
	}
	if counted := r.done.Load(); lines.Err() != nil || counted == 0 || ok != counted || begun < ok {
		b.Fatalf("%d operations succeeded, and the history has %d begun and %d ok: %v", counted, begun, ok, lines.Err())
	}
}

func BenchmarkOverheadHeap(b *testing.B) {
	for b.Loop() {
		// Polled fifty times as often as etcd, so that seconds hold the views of minutes.
		r := record(b, local.New(), standInSystem(10*time.Millisecond), flatOut, history.PhaseFaults)
		live := func(after time.Duration) (ops int64, megabytes float64) {
			time.Sleep(after)
			// What is allocated during a collection counts as live.
			r.shut()
			defer r.open()
			// The second collection empties the pools.
			runtime.GC()
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return r.done.Load(), float64(stats.HeapAlloc+stats.StackInuse) / 1e6
		}
		earlyOps, early := live(time.Second)
		lateOps, late := live(9 * time.Second)
		r.stop()
		r.wantAllRecorded(b)
		b.ReportMetric(late/early, "x-growth")
		testkit.Row("Live heap and stacks, a client that does nothing | %.1f MB at %d operations | %.1f MB at %d", early, earlyOps, late, lateOps)
	}
}
