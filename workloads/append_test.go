package workloads_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func TestMain(m *testing.M) { sundertest.Main(m) }

// The defects that can be planted in the stand-in.
const (
	healthy           = "none"
	checksOnlyWrites  = "checks-only-writes"
	checksNothing     = "checks-nothing"
	keepsAborted      = "keeps-aborted"
	readsFromThePast  = "reads-from-the-past"
	forgetsEverything = "forgets-everything"
)

// A listStandIn is a store of lists with optimistic transactions. It lives in the
// test's own memory, and its one node only sleeps.
type listStandIn struct {
	defect string
	mu     sync.Mutex
	// states holds the lists after each commit.
	states []map[string][]int64
}

func listStandInSystem(defect string) harness.Options {
	return harness.Options{Systems: []systems.System{{
		Name: "stand-in", Kinds: []string{"server"}, Nodes: map[string]int{"server": 1}, Fixed: true,
		Programs: []systems.Program{{Name: "sleep", Command: "sleep"}},
		Pace:     systems.Pace{TimeLimit: time.Second, ShortFault: time.Second, LongFault: time.Second, Operation: 5 * time.Second, Request: 5 * time.Second},
		Configure: func(systems.Config) (systems.Adapter, error) {
			return &listStandIn{defect: defect, states: []map[string][]int64{{}}}, nil
		},
	}}}
}

func (*listStandIn) Rules() history.Rules {
	return history.Rules{
		Deadline: 30 * time.Second, Window: time.Second, Poll: 200 * time.Millisecond, Patience: 10 * time.Second,
		Layers: []history.Layer{{Name: "self"}}, Consistency: "serializable",
	}
}

func (*listStandIn) Launch(l systems.Launch) (systems.Setup, error) {
	return systems.Setup{Processes: []cluster.Process{{Name: "sleep", Path: l.Program("sleep"), Args: []string{"600"}}}}, nil
}

func (s *listStandIn) Connect(systems.Endpoint) systems.Conn { return s }
func (*listStandIn) Serve(context.Context) error             { return nil }
func (*listStandIn) Close() error                            { return nil }

func (*listStandIn) View(context.Context, string) (history.View, error) {
	return history.View{Members: []history.Member{{Name: "n1", Status: history.Alive}}}, nil
}

func (s *listStandIn) Transact(_ context.Context, ops []workloads.ListOp) (reads [][]int64, _ error) {
	readOnly := !slices.ContainsFunc(ops, func(op workloads.ListOp) bool { return op.Append })
	s.mu.Lock()
	snapshot := s.states[len(s.states)-1]
	if readOnly && s.defect == readsFromThePast {
		snapshot = s.states[max(0, len(s.states)-10)]
	}
	s.mu.Unlock()
	// Other transactions commit meanwhile.
	time.Sleep(5 * time.Millisecond)

	s.mu.Lock()
	defer s.mu.Unlock()
	latest := s.states[len(s.states)-1]
	seen, next, conflict := maps.Clone(snapshot), maps.Clone(latest), false
	for _, op := range ops {
		if op.Append {
			seen[op.Key] = append(slices.Clip(seen[op.Key]), op.Element)
			next[op.Key] = append(slices.Clip(next[op.Key]), op.Element)
		} else {
			reads = append(reads, seen[op.Key])
		}
		checked := s.defect != checksNothing && (op.Append || s.defect != checksOnlyWrites)
		conflict = conflict || checked && !readOnly && len(latest[op.Key]) != len(snapshot[op.Key])
	}
	if !readOnly && s.defect != forgetsEverything && (!conflict || s.defect == keepsAborted) {
		s.states = append(s.states, next)
	}
	if conflict {
		return nil, workloads.Definite(errors.New("conflict"))
	}
	return reads, nil
}

func TestAppendCatchesPlantedDefects(t *testing.T) {
	for _, c := range []struct{ defect, consistency, want string }{
		{healthy, "strict-serializable", "held"},
		{checksOnlyWrites, "", "G2-item"},
		{checksOnlyWrites, "strong-snapshot-isolation", "held"},
		{checksNothing, "snapshot-isolation", "lost-update"},
		{keepsAborted, "read-committed", "G1a"},
		{readsFromThePast, "", "held"},
		{readsFromThePast, "strong-session-serializable", "G-single-item-process"},
		{forgetsEverything, "read-committed", "incompatible-order"},
	} {
		t.Run(c.defect+"/"+c.consistency, func(t *testing.T) {
			t.Parallel()
			r := sundertest.Run(t, `{system: stand-in, concurrency: 8, consistency: "`+c.consistency+`"}`, listStandInSystem(c.defect))
			var got []string
			for _, f := range r.Findings {
				got = append(got, strings.TrimPrefix(f.Signature, "stand-in/isolation/"))
			}
			for _, p := range r.Properties {
				if p.Name == "isolation" {
					got = append(got, string(p.Status))
				}
			}
			if !slices.Contains(got, c.want) || c.want == "held" && r.Verdict == checkers.Violation {
				t.Errorf("got %q, want %s", got, c.want)
			}
		})
	}
}

func TestALevelIsCheckedBeforeTheRun(t *testing.T) {
	for want, sc := range map[string]plan.Scenario{
		"the levels are strict-serializable,": {System: "stand-in", Consistency: "snapshot"},
		"no workload of transactions":         {System: "stand-in", Consistency: "serializable", Workload: plan.Words("none")},
	} {
		if _, err := harness.Prepare(&sc, listStandInSystem(healthy)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
