package workloads_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
	"github.com/sunder-harness/sunder/workloads"
)

// play has four clients take turns, and ends as a run does. The connection is
// mended for the end, unless it never worked.
func play(t *testing.T, w workloads.Workload, refused, lost float64) (*history.History, *storeStandIn) {
	return playWith(t, w, func(_ int, s *storeStandIn) { s.refused, s.lost = refused, lost })
}

// playWith lets the test change the store before each turn.
func playWith(t *testing.T, w workloads.Workload, before func(turn int, s *storeStandIn)) (h *history.History, store *storeStandIn) {
	store = &storeStandIn{rng: rand.New(rand.NewPCG(1, 0)), revision: 1, sets: map[string][]int64{}, expiries: map[string]time.Time{}, services: workloads.Listing{}}
	if !w.Fits(store) {
		t.Fatal("the stand-in does not fit")
	}
	synctest.Test(t, func(t *testing.T) {
		var file bytes.Buffer
		log, err := history.NewWriter(&file, history.Header{Nodes: []string{"n1"}, Workloads: []string{w.Name}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var (
			recorder  = &workloads.Recorder{Log: log, Timeout: time.Second}
			generator = w.New()
			sessions  []*workloads.Session
			turns     []func(context.Context, *workloads.Session)
		)
		for i := range uint64(4) {
			sessions = append(sessions, recorder.Session(w.Name, "n1", store))
			turns = append(turns, generator.Client(rand.New(rand.NewPCG(2, i))))
		}
		for i := range 1200 {
			before(i, store)
			turns[i%4](ctx, sessions[i%4])
		}
		if store.refused+store.lost < 1 {
			store.refused, store.lost = 0, 0
		}
		for _, s := range sessions {
			s.Finish(ctx)
		}
		log.Append(history.Event{Phase: history.PhaseFinal})
		closing := recorder.Session(w.Name, "n1", store)
		closing.Patience = time.Second
		generator.Final(ctx, closing)
		log.Append(history.Event{End: &history.End{}})
		if h, err = history.Load(&file); err != nil {
			t.Fatal(err)
		}
	})
	return h, store
}

// requests returns the last event of each operation that reaches the system.
func requests(h *history.History) (ops []history.Op) {
	for _, e := range h.Events {
		if e.Op != nil && e.Op.Outcome != history.Begin && e.Op.F != history.Receive {
			ops = append(ops, *e.Op)
		}
	}
	return ops
}

func TestEveryWorkloadRecordsWhatHappened(t *testing.T) {
	for _, w := range workloads.All() {
		for _, c := range []struct {
			name          string
			refused, lost float64
			want          checkers.Status
		}{
			{"healthy", 0, 0, checkers.Held},
			{"flaky", 0.1, 0.1, checkers.Held},
			{"all refused", 1, 0, checkers.Undecided},
			{"all lost", 0, 1, checkers.Undecided},
		} {
			t.Run(w.Name+"/"+c.name, func(t *testing.T) {
				h, store := play(t, w, c.refused, c.lost)
				wantRequests(t, requests(h), store)
				report := w.Checker(linearizability.Budget{}).Check(t.Context(), h)
				for _, name := range w.Properties {
					if !slices.ContainsFunc(report.Properties, func(p checkers.Property) bool { return p.Name == name && p.Status == c.want }) {
						t.Errorf("%s is not %s: %+v", name, c.want, report)
					}
				}
			})
		}
	}
}

// wantRequests compares the history with what the store saw.
func wantRequests(t *testing.T, ops []history.Op, store *storeStandIn) {
	t.Helper()
	if len(ops) != len(store.outcomes) {
		t.Fatalf("%d operations took %d requests", len(ops), len(store.outcomes))
	}
	retired := map[int]bool{}
	for i, op := range ops {
		want := store.outcomes[i]
		if op.F == history.Watch && want == history.Unknown {
			// A watch that the client never heard of has no effect.
			want = history.Fail
		}
		switch {
		case op.Outcome != want || (op.Error == "") != (want == history.OK):
			t.Fatalf("%+v should be %s", op, want)
		case want != history.OK && (op.Revision != 0 || op.Refused || op.Elements != nil):
			t.Fatalf("%+v has a result", op)
		case store.changed[i] && !op.Writes():
			t.Fatalf("%+v changed data, and is not taken for a write", op)
		case retired[op.Process]:
			t.Fatalf("%+v comes after an unknown outcome of its process", op)
		}
		retired[op.Process] = want == history.Unknown
	}
}

func TestEveryWorkloadSendsWhatItDeclares(t *testing.T) {
	for _, w := range workloads.All() {
		h, _ := play(t, w, 0, 0)
		ops := requests(h)
		for _, f := range w.Operations {
			// A kind that is rare could be missed after a heal by chance.
			if !slices.ContainsFunc(ops[len(ops)-250:], func(op history.Op) bool { return op.F == f }) {
				t.Errorf("%s sent no %s among its last 250 requests", w.Name, f)
			}
		}
		if again, _ := play(t, w, 0, 0); !reflect.DeepEqual(ops, requests(again)) {
			t.Errorf("%s sent other requests from the same seeds", w.Name)
		}
	}
}

// A request that takes only a read must not end an outage.
func TestAReadIsNeverTakenForAWrite(t *testing.T) {
	for _, w := range workloads.All() {
		// The others have writes that go through the log and change nothing, such as a delete of an absent key.
		if !slices.Contains([]string{"register", "set", "append"}, w.Name) {
			continue
		}
		h, store := play(t, w, 0, 0.1)
		for i, op := range requests(h) {
			if op.Outcome == history.OK && op.Writes() != store.changed[i] {
				t.Fatalf("%+v: Writes is %v", op, op.Writes())
			}
		}
	}
}

func TestOutcomeOf(t *testing.T) {
	for _, c := range []struct {
		err  error
		want history.Outcome
	}{
		{nil, history.OK},
		{workloads.Definite(nil), history.OK},
		{workloads.Definite(io.EOF), history.Fail},
		{fmt.Errorf("send: %w", workloads.Definite(io.EOF)), history.Fail},
		{io.EOF, history.Unknown},
		{context.DeadlineExceeded, history.Unknown},
		{errors.ErrUnsupported, history.Unknown},
	} {
		if got := workloads.OutcomeOf(c.err); got != c.want {
			t.Errorf("%v is %s, want %s", c.err, got, c.want)
		}
	}
}

func TestClientsOfAStoreGoOnAfterItLosesItsPast(t *testing.T) {
	h, store := playWith(t, workloadNamed("mixed"), func(turn int, s *storeStandIn) {
		if turn == 1000 {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.edits, s.revision, s.compacted = nil, 1, 0
		}
	})
	for _, e := range h.Events[len(h.Events)-200:] {
		if op := e.Op; op != nil && (op.At > store.revision+100 || slices.ContainsFunc(op.Parts, func(p history.Part) bool { return p.At > store.revision })) {
			t.Fatalf("the store is at revision %d, and a client is still at %+v", store.revision, op)
		}
	}
}

func TestSomeRequestsAreCancelledHalfWay(t *testing.T) {
	h, _ := playWith(t, workloadNamed("mixed"), func(_ int, s *storeStandIn) { s.heedsCancel = true })
	cancelled := 0
	for _, op := range requests(h) {
		if op.Outcome == history.Unknown && op.Error == recovery.Cancelled {
			cancelled++
		} else if op.Outcome != history.OK {
			t.Fatalf("%+v went wrong", op)
		}
	}
	if cancelled < 5 || cancelled > 50 {
		t.Errorf("%d of 1200 requests were cancelled", cancelled)
	}
}

func workloadNamed(name string) workloads.Workload {
	all := workloads.All()
	return all[slices.IndexFunc(all, func(w workloads.Workload) bool { return w.Name == name })]
}
