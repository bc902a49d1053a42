package verbs_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func (r *fakeRun) points() (points []string) {
	for _, e := range r.ended(func(s *history.Step) bool { return s.Point != "" }) {
		points = append(points, e.Step.Point)
	}
	return points
}

func TestReachingAPointIsATrigger(t *testing.T) {
	r := fakeRun{steps: `
		{stall-at: {nodes: n2, at: Apply, nth: 200, hold: 3s}, id: held, background: true},
		{starve: n1, when: {after: held, part: arm}},
		{partition: n3, when: {during: held, part: stall}},
		{stutter: n1, when: {after: held, part: stall}},
		{stall-at: {nodes: n2, at: Defragment, hold: 1s, within: 1s}, id: idle, background: true},
		{kill: n3, when: {during: idle, part: stall}}`}.run(t)
	r.wantWhole(t)
	if got := []time.Duration{r.began("let n1"), r.began("cut n3"), r.began("freeze")}; !slices.Equal(got, []time.Duration{0, 2 * time.Second, 5 * time.Second}) {
		t.Errorf("the steps began at %v", got)
	}
	if !strings.HasSuffix(r.told(), `kill: skipped: the step "idle" did not get that far`) {
		t.Error(r.told())
	}
}

func TestACrashPointTakesTheWholeNodeDownUntilItsHeal(t *testing.T) {
	r := fakeRun{steps: "{crash-at: {nodes: n2, at: Commit, hold: 1s}, for: 2s}"}.run(t)
	r.wantWhole(t)
	var exited []string
	for _, e := range r.Events {
		if e.Exit != nil && e.Exit.Step != 0 {
			exited = append(exited, e.Exit.Process)
		}
	}
	if !slices.Equal(exited, []string{"server", "sidecar"}) || r.began("start n2 again") != 3*time.Second {
		t.Errorf("%q exited, and the heal began at %v", exited, r.began("start n2 again"))
	}
	if got := r.points(); !slices.Equal(got, []string{"fake/store.Commit"}) {
		t.Errorf("the history names %q", got)
	}
}

func TestACrashPointExcusesOnlyItsOwnKill(t *testing.T) {
	for when, steps := range map[string]string{
		"while armed":       "{crash-at: {nodes: n2, at: Defragment, within: 3s}}",
		"during the hold":   "{crash-at: {nodes: n2, at: Commit, hold: 3s}}",
		"during a stall":    "{stall-at: {nodes: n2, at: Commit, hold: 3s}}",
		"after its restart": "{crash-at: {nodes: n2, at: Commit}, for: 1s}, {wait: 2s}",
	} {
		r := fakeRun{steps: steps, beside: crashAfter(2*time.Second, "n2", "giving up")}.run(t)
		expect.NoError(t, r.err)
		if !slices.ContainsFunc(r.judge(t).Findings, func(f checkers.Finding) bool { return f.Property == "no-unplanned-exit" }) {
			t.Errorf("an exit %s was excused: %q", when, r.permits("n2"))
		}
	}
}

func TestAPointWaitsForANodeThatIsDown(t *testing.T) {
	r := fakeRun{steps: `{kill: n2, for: 1s, background: true}, {crash-at: {nodes: n2, at: Apply}, when: 500ms, for: 1s}`}.run(t)
	r.wantWhole(t)
	if got := r.permits("n2"); !slices.Equal(got, []string{"it was sent SIGKILL", "it was killed at a crash point"}) {
		t.Errorf("the exits were %q, after %s", got, r.told())
	}
}

func TestOnlyNodesThatReachThePointCrash(t *testing.T) {
	r := fakeRun{steps: "{pause: n3}, {crash-at: {nodes: [n2, n3], at: Apply, within: 1s}, for: 1s}"}.run(t)
	r.wantWhole(t)
	crash := r.ended(func(s *history.Step) bool { return s.Point != "" })[0].Step
	if !slices.Equal(crash.Nodes, []string{"n2"}) || !strings.HasSuffix(crash.Probe, "n3 never reached store.Apply") || len(r.permits("n3")) > 0 {
		t.Errorf("%q crashed: %s", crash.Nodes, crash.Probe)
	}
}

func TestAPointThatTheAgentDoesNotKnowEndsTheRun(t *testing.T) {
	r := fakeRun{steps: "{crash-at: {nodes: all, at: Nothing}}"}.run(t)
	if !errors.Is(r.err, cluster.ErrUnknownPoint) || len(r.leftovers()) > 0 {
		t.Errorf("got %v, with %q left", r.err, r.leftovers())
	}
}

func TestBlindPointsAreLiveAndFollowTheSeed(t *testing.T) {
	draw := func(seed string) []string {
		r := fakeRun{faults: []plan.Word{"crash-at", "stall-at"}, keys: "time-limit: 60s\nseed: " + seed}.run(t)
		r.wantWhole(t)
		return r.points()
	}
	first := draw("1")
	if distinct := slices.Compact(slices.Sorted(slices.Values(first))); !slices.Equal(distinct, liveFunctions) {
		t.Errorf("%q were drawn, and %q are live", distinct, liveFunctions)
	}
	if idle := strings.Count(strings.Join(first, " "), liveFunctions[0]); idle > len(first)/5 {
		t.Errorf("%d of %d draws fell on the one function that runs without clients", idle, len(first))
	}
	sorted := func(points []string) []string { return slices.Sorted(slices.Values(points)) } // steps that overlap may end in either order
	if !slices.Equal(sorted(first), sorted(draw("1"))) || slices.Equal(first, draw("2")) {
		t.Error("the points do not follow the seed")
	}
}

func TestBadPointsAreRefused(t *testing.T) {
	for step, want := range map[string]string{
		"crash-at: n1":                                       `"at" must name`,
		"crash-at: {at: f}":                                  "no nodes",
		"crash-at: {nodes: n1, at: f, nth: -1}":              `"nth"`,
		"crash-at: {nodes: n1, at: f, then: stop}":           `"then"`,
		"crash-at: {nodes: n1, at: any, return: true}":       `"return"`,
		`crash-at: {nodes: n1, at: "f.go:3", return: true}`:  `"return"`,
		"stall-at: {nodes: n1, at: f}":                       `"hold"`,
		"stall-at: {nodes: n1, at: f, hold: 1s}, for: 1s":    `"for"`,
		"stall-at: {nodes: n1, at: f, hold: 1s, process: x}": "unknown process",
		"crash-at: {nodes: n1, at: f}":                       "not on this machine",
	} {
		sc, err := plan.Parse("test.yaml", strings.NewReader("system: fake\nnodes: 3\nsteps: [{"+step+"}]"), nemesis.Kinds())
		if err == nil {
			subject := nemesis.OnRuntime(nemesis.Subject(fakeSystem, fakeAdapter{}), func(cluster.Feature) error { return errors.New("not on this machine") })
			_, err = plan.Validate(sc, subject, nemesis.Kinds())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}
