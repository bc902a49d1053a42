package verbs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func TestDisksAreTrackedOnlyForAStepThatNeedsIt(t *testing.T) {
	for steps, want := range map[string]time.Duration{
		"{kill: n1}, {disk-full: n2}": 0,
		"{slow-disk: n1}":             30 * time.Second,
		"{disk-error: n1, for: 1s}, {power-loss: {nodes: n1, write-back: 5s}}": 5 * time.Second,
		"{disk-error: n1, for: 1s}, {power-loss: {nodes: n1, write-back: 5m}}": 5 * time.Minute,
	} {
		if got := (fakeRun{steps: steps}).run(t).agents["n3"].disk.writeBack; got != want {
			t.Errorf("%s: the write-back is %v, want %v", steps, got, want)
		}
	}
}

func TestAPowerLossFollowsItsArgumentsAndItsSeed(t *testing.T) {
	const steps = "{power-loss: {nodes: all, lose: some, names: strict}, for: 1s}, {power-loss: {nodes: n1, lose: all}}"
	r, again := fakeRun{steps: steps}.run(t), fakeRun{steps: steps}.run(t)
	r.wantWhole(t)
	n1, n2 := r.agents["n1"].disk.cuts, r.agents["n2"].disk.cuts
	if len(n1) != 2 || !n1[0].Torn || !n1[0].StrictNames || n1[1].Torn || n1[1].StrictNames {
		t.Fatalf("n1 had the cuts %+v", n1)
	}
	if n1[0].Seed == n2[0].Seed || n1[0] != again.agents["n1"].disk.cuts[0] {
		t.Errorf("n1 had %+v, n2 had %+v, and n1 in a second run %+v", n1, n2, again.agents["n1"].disk.cuts)
	}
	last := r.ended(func(s *history.Step) bool { return s.Plan == 2 })[0].Step
	if last.Probe != "n1 lost 2 of 3 unsynced pages, in log" || last.OperatorError != "" {
		t.Errorf("the step is recorded as %+v", last)
	}
}

func TestOnlyAFailedSyncPermitsAnExit(t *testing.T) {
	for name, c := range map[string]struct {
		steps string
		crash func(*fake)
		want  string
	}{
		"after a power loss": {"{power-loss: n2, for: 1s}, {wait: 5s}", crashAfter(3*time.Second, "n2", "panic: the log is corrupt"), ""},
		"on a slow disk":     {"{slow-disk: n2, for: 5s}", crashAfter(time.Second, "n2"), ""},
		"on a failing disk":  {"{disk-error: n2, for: 5s}", crashAfter(time.Second, "n2", "panic: cannot sync"), "its syncs failed"},
		"a runtime error":    {"{disk-error: n2, for: 5s}", crashAfter(time.Second, "n2", "panic: runtime error: index out of range"), ""},
		"on the mended disk": {"{disk-error: n2, for: 1s}, {wait: 9s}", crashAfter(5*time.Second, "n2"), ""},
	} {
		r := fakeRun{steps: c.steps, beside: c.crash}.run(t)
		for _, e := range r.Events {
			if e.Exit != nil && e.Exit.Code == 2 {
				if e.Exit.Permit != c.want {
					t.Errorf("%s: the permit is %q, want %q", name, e.Exit.Permit, c.want)
				}
				c.crash = nil
			}
		}
		if c.crash != nil {
			t.Errorf("%s: the server never crashed", name)
		}
	}
}

func TestADiskFaultThatDidNothingIsAMiss(t *testing.T) {
	r := fakeRun{steps: "{kill: n2}, {slow-disk: n2}"}.run(t)
	if r.wantWhole(t); !strings.Contains(r.told(), "skipped: n2 made no sync within") {
		t.Error(r.told())
	}
}

func TestBadDiskStepsAreRefused(t *testing.T) {
	for step, want := range map[string]string{
		"{power-loss: {nodes: n1, lose: sme}}":         `"some"`,
		"{power-loss: {nodes: n1, names: posix}}":      "strict",
		"{power-loss: {nodes: n1, write-back: 1ms}}":   "at least 100ms",
		"{slow-disk: {nodes: n1, by: 1s, hang: true}}": "either late or hangs",
		"{disk-error: n1}":                             "fake cannot do without asynchronous I/O",
	} {
		sc, err := plan.Parse("test.yaml", strings.NewReader("system: fake\nnodes: 3\nsteps: ["+step+"]"), nemesis.Kinds())
		expect.NoError(t, err)
		system := fakeSystem
		system.NeedsAIO = true
		_, err = plan.Validate(sc, nemesis.Subject(system, fakeAdapter{}), nemesis.Kinds())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}
