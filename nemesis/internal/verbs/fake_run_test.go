package verbs_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// fakeRun describes a run on the fake, and then holds what came of it.
type fakeRun struct {
	// steps is YAML, and keys are the scenario's other lines. With faults, the steps are generated.
	steps, keys string
	faults      []plan.Word
	own         []nemesis.Fault
	bare        bool
	// succeeds makes a new node take a dead one's place by starting.
	succeeds bool
	// beside runs while the steps do, and beforeHeal after them.
	beside, beforeHeal func(*fake)

	*fake
	history.History
	// err is a failure of the harness.
	err error
}

func (r fakeRun) run(t *testing.T) *fakeRun {
	t.Helper()
	kinds := nemesis.Kinds(r.own...)
	sc, err := plan.Parse("test.yaml", strings.NewReader("system: fake\nversion: v1.0.0\n"+r.keys+"\nsteps: ["+r.steps+"]"), kinds)
	expect.NoError(t, err)
	sc.Seed = cmp.Or(sc.Seed, new(int64(1)))
	if sc.Nodes == nil {
		sc.Nodes = plan.Nodes{"": 3}
	}
	system := fakeSystem
	system.Succeeds = r.succeeds
	subject := nemesis.Subject(system, fakeAdapter{bare: r.bare})
	if r.faults != nil {
		sc.MaySkip = true
		sc.Steps, err = plan.Generate(sc, r.faults, subject, kinds)
		expect.NoError(t, err)
	}
	layout, err := plan.Validate(sc, subject, kinds)
	expect.NoError(t, err)
	layout.AddSpare()
	r.fake = newFake(layout.Names())
	adapter := fakeAdapter{r.fake, r.bare}
	r.Header = history.Header{System: system.Name, Nodes: layout.Names(), Rules: adapter.Rules(), Strict: !sc.MaySkip}

	synctest.Test(t, func(t *testing.T) {
		ctx, abort := context.WithCancelCause(t.Context())
		defer abort(nil)
		board := nemesis.NewBoard(r.Header.Rules)
		log, err := history.NewWriter(io.Discard, r.Header, func(e history.Event) {
			board.Observe(e)
			r.Events = append(r.Events, e)
		})
		expect.NoError(t, err)
		time.Sleep(time.Millisecond) // on a real clock, nothing happens at 0
		n, err := nemesis.New(ctx, nemesis.Config{
			Scenario: sc, Layout: layout, System: system, Adapter: adapter, Network: r.fake,
			Log: log, Board: board, Output: func(string, string, []byte) {}, Abort: abort,
		})
		expect.NoError(t, err)
		var others sync.WaitGroup
		others.Go(func() { observe(ctx, n, log, r.Header) })
		r.err = cmp.Or(r.phases(ctx, n, log, board, &others), context.Cause(ctx))
		abort(nil)
		others.Wait()
		n.Close()
	})
	r.Events = append(r.Events, history.Event{Index: len(r.Events), Time: r.Events[len(r.Events)-1].Time, End: &history.End{}})
	expect.NoError(t, integrity.Check(&r.History))
	return &r
}

// phases is a run as the harness makes it, less the clients.
func (r *fakeRun) phases(ctx context.Context, n *nemesis.Nemesis, log *history.Writer, board *nemesis.Board, others *sync.WaitGroup) error {
	until := func(done func() bool) func(context.Context) error {
		return func(ctx context.Context) error {
			for began := time.Now(); !done() && time.Since(began) < 2*fakeDeadline && ctx.Err() == nil; {
				time.Sleep(r.Header.Rules.Poll)
			}
			return nil
		}
	}
	steps := func(ctx context.Context) error {
		r.loaded.Store(true)
		n.BeginRequests(&workloads.Recorder{Log: log, Timeout: time.Second})
		if r.beside != nil {
			others.Go(func() { r.beside(r.fake) })
		}
		err := n.Run(ctx)
		if r.beforeHeal != nil {
			r.beforeHeal(r.fake)
		}
		return err
	}
	for _, part := range []struct {
		phase history.Phase
		do    func(context.Context) error
	}{
		{history.PhaseBoot, n.Boot},
		{"", until(func() bool { return board.Trouble() == "" || strings.Contains(r.keys, "boot:") })},
		{"", n.LearnIdle},
		{history.PhaseFaults, steps},
		{history.PhaseHeal, n.Heal},
		{history.PhaseSettle, until(func() bool { return board.Settled(log.Now()) })},
		{history.PhaseFinal, n.CanJoin},
	} {
		if part.phase != "" {
			log.Append(history.Event{Phase: part.phase})
		}
		if err := part.do(ctx); err != nil {
			return err
		}
	}
	return nil
}

func observe(ctx context.Context, n *nemesis.Nemesis, log *history.Writer, h history.Header) {
	for pause.For(ctx, h.Rules.Poll) == nil {
		for _, node := range h.Nodes {
			if _, conn, running := n.Running(node); running {
				ask(ctx, node, conn, log)
			}
		}
	}
}

func ask(ctx context.Context, node string, conn systems.Conn, log *history.Writer) {
	view, err := conn.View(ctx, "raft")
	view.Observer, view.Layer, view.Began = node, "raft", log.Now()
	if err != nil {
		view.Error = err.Error()
	}
	log.Append(history.Event{View: &view})
	serve := history.Serve{Node: node, Began: log.Now()}
	if err := conn.Serve(ctx); err != nil {
		serve.Error = err.Error()
	}
	log.Append(history.Event{Serve: &serve})
}

// ended lists the closing events of the steps that pass the test.
func (r *fakeRun) ended(test func(*history.Step) bool) (events []history.Event) {
	for _, e := range r.Events {
		if e.Step != nil && e.Step.Outcome != history.Begin && test(e.Step) {
			events = append(events, e)
		}
	}
	return events
}

// told is the plan's steps as they ended: "kill n1 | join n4 [announce start await]".
// An outcome other than ok follows a step, with its reason.
func (r *fakeRun) told() string {
	var lines []string
	for _, e := range r.ended(func(s *history.Step) bool { return s.Plan > 0 && s.Parent == 0 }) {
		line := e.Step.Text
		var parts []string
		for _, part := range r.ended(func(s *history.Step) bool { return s.Parent == e.Step.ID }) {
			parts = append(parts, part.Step.Verb)
		}
		if len(parts) > 0 {
			line += fmt.Sprint(" ", slices.Compact(parts))
		}
		if e.Step.Outcome != history.OK {
			line += fmt.Sprintf(": %s: %s", e.Step.Outcome, e.Step.Error)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " | ")
}

func (r *fakeRun) judge(t *testing.T) checkers.Judgement {
	return checkers.Judge(t.Context(), &r.History, membership.Checker())
}

// wantWhole fails the test unless the final heal left no fault, and a cluster that is what the steps imply.
func (r *fakeRun) wantWhole(t *testing.T) {
	t.Helper()
	if r.err != nil {
		t.Fatalf("the harness failed: %v, after %s", r.err, r.told())
	}
	if left := r.leftovers(); len(left) > 0 {
		t.Errorf("the heal left %q, after %s", left, r.told())
	}
	for _, p := range r.judge(t).Properties {
		if p.Status != checkers.Held {
			t.Errorf("%s is %s: %s, after %s", p.Name, p.Status, p.Detail, r.told())
		}
	}
}

// crashAfter ends a node's server some time into the steps.
func crashAfter(wait time.Duration, node string, lastWords ...string) func(*fake) {
	return func(f *fake) {
		time.Sleep(wait)
		_ = f.agents[node].exit(cluster.Exit{Process: "server", Code: 2}, lastWords...) // the test sees if it was not running
	}
}
