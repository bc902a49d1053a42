package verbs_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func (r *fakeRun) wantTold(t *testing.T, want string) {
	t.Helper()
	if got := r.told(); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// began returns when the step whose text begins so began, counted from the start of the steps.
func (r *fakeRun) began(text string) time.Duration {
	var start time.Duration
	for _, e := range r.Events {
		if e.Phase == history.PhaseFaults {
			start = e.Time
		}
		if s := e.Step; start > 0 && s != nil && s.Outcome == history.Begin && strings.HasPrefix(s.Text, text) {
			return (e.Time - start).Round(100 * time.Millisecond)
		}
	}
	return -1
}

// permits lists the permit of each exit of a node's server.
func (r *fakeRun) permits(node string) (permits []string) {
	for _, e := range r.Events {
		if x := e.Exit; x != nil && x.Node == node && x.Process == "server" {
			permits = append(permits, x.Permit)
		}
	}
	return permits
}

func TestTriggersHoldAStepBack(t *testing.T) {
	r := fakeRun{steps: `
		{drain: {nodes: n3, down: 4s}, id: d, when: 1s, background: true},
		{starve: n1, when: {after: d, part: stop, delay: 2s}, background: true},
		{stutter: n1, when: {log: server has started, on: n3}},
		{pick: n2, when: {after: d, views: settled, delay: 10s}}`}.run(t)
	r.wantWhole(t)
	if got := []time.Duration{r.began("drain"), r.began("let n1"), r.began("freeze")}; !slices.Equal(got, []time.Duration{time.Second, 3 * time.Second, 5 * time.Second}) {
		t.Errorf("the steps began at %v", got)
	}
	if at := r.began("pick"); at < 15*time.Second || at > 16*time.Second {
		t.Errorf("the last step began at %v", at)
	}
}

func TestOverlappingFaultsEndWithTheLast(t *testing.T) {
	var during, after []string
	r := fakeRun{
		steps: `{pause: n2, for: 6s, background: true}, {delay: {nodes: n3, by: 1s}, for: 6s, background: true},
			{pause: n2, for: 1s, when: 1s}, {partition: n3, for: 1s}`,
		beside: func(f *fake) {
			time.Sleep(5 * time.Second)
			during = f.leftovers()
		},
		beforeHeal: func(f *fake) { after = f.leftovers() },
	}.run(t)
	r.wantWhole(t)
	if want := []string{"n1 rules", "n2 pause", "n2 rules", "n3 rules", "n4 rules"}; !slices.Equal(during, want) || after != nil {
		t.Errorf("the faults were %q, and later %q; want %q, and later none", during, after, want)
	}
}

func TestWhichExitsArePermitted(t *testing.T) {
	const (
		killed, damaged = "it was sent SIGKILL", "its data was damaged"
		refusal, bug    = "panic: bad checksum", "panic: runtime error: index out of range"
	)
	for name, c := range map[string]struct {
		steps, lastWords string
		at               time.Duration
		want             []string
	}{
		"with no cause":               {"{wait: 3s}", "bye", time.Second, []string{""}},
		"a refusal on a full disk":    {"{disk-full: n2, for: 3s}", refusal, time.Second, []string{"its disk was full"}},
		"a bug on a full disk":        {"{disk-full: n2, for: 3s}", bug, time.Second, []string{""}},
		"after the disk was freed":    {"{disk-full: n2, for: 1s}, {wait: 5s}", refusal, 4 * time.Second, []string{""}},
		"a refusal of damage":         {"{flip-bits: n2}, {wait: 3s}", refusal, time.Second, []string{killed, damaged}},
		"a bug after damage":          {"{flip-bits: n2}, {wait: 3s}", bug, time.Second, []string{killed, ""}},
		"a deadline after the damage": {"{flip-bits: n2}, {wait: 20s}", refusal, fakeDeadline + 2*time.Second, []string{killed, ""}},
		"a boot after the damage":     {"{flip-bits: n2}, {restart: {nodes: n2, by: kill}, when: 2s}, {wait: 3s}", refusal, 4 * time.Second, []string{killed, killed, ""}},
		"a removed member's exit":     {"{remove: n2}, {bring-back: n2}, {wait: 3s}", "bye", 2 * time.Second, []string{killed, "it was removed from the cluster"}},
		"a removed member's panic":    {"{remove: n2}, {bring-back: n2}, {wait: 3s}", refusal, 2 * time.Second, []string{killed, ""}},
		"beside its clone": {
			"{clone: {of: n2, what: id}}, {wait: 20s}", refusal, fakeDeadline + 2*time.Second, []string{"n4 was started with the ID of n2"},
		},
	} {
		r := fakeRun{steps: c.steps, beside: crashAfter(c.at, "n2", c.lastWords)}.run(t)
		if got := r.permits("n2"); r.err != nil || !slices.Equal(got, c.want) || len(r.leftovers()) > 0 {
			t.Errorf("%s: the permits are %q (%v), want %q", name, got, r.err, c.want)
		}
	}
}

func TestASupervisorRestartsAServerThatFailed(t *testing.T) {
	r := fakeRun{keys: "restart-on-failure: n2", steps: "{wait: 5s}", beside: crashAfter(time.Second, "n2")}.run(t)
	if at := r.began("restart n2 after its failure"); at != 2*time.Second {
		t.Errorf("it was restarted at %v", at)
	}
}

func TestAServerThatIgnoresAStopIsKilled(t *testing.T) {
	r := fakeRun{steps: "{stop: {nodes: n2, process: server}, for: 1s, when: 1s}", beside: func(f *fake) { f.ignoresTerm.Store(true) }}.run(t)
	r.wantWhole(t)
	if at := r.began("start server on n2 again"); at != 32*time.Second {
		t.Errorf("it was started again at %v", at)
	}
}

func refusing(request string, refused bool) func(*fake) {
	return func(f *fake) {
		defer f.lock()()
		f.refuses[request] = refused
	}
}

func TestTheHealFinishesAChangeThatWasRefused(t *testing.T) {
	for request, c := range map[string][2]string{
		"announce":  {"{join: 1, when: 1s}", "add n4 [announce]: fail: not now"},
		"readdress": {"{update-address: n2, when: 1s}", "move n2 to a new address [flush stop move readdress]: fail: not now"},
		"remove": {
			"{replace: n3, when: 1s}, {join: 1}",
			"replace n3 with n4 [kill remove]: fail: not now | join: skipped: an earlier change is still unfinished: not now",
		},
	} {
		r := fakeRun{steps: c[0], beside: refusing(request, true), beforeHeal: refusing(request, false)}.run(t)
		r.wantTold(t, c[1])
		r.wantWhole(t)
	}
}

func TestAChangeThatIsRefusedForGoodIsNoFinding(t *testing.T) {
	r := fakeRun{steps: "{update-address: n2, when: 1s}", beside: refusing("readdress", true)}.run(t)
	j := r.judge(t)
	if len(j.Findings) > 0 || !strings.Contains(fmt.Sprint(j.Reasons), "even the healed cluster would not finish the change to n2") {
		t.Errorf("got %+v for %q", j.Findings, j.Reasons)
	}
}

func TestTheHealFinishesADowngrade(t *testing.T) {
	r := fakeRun{steps: "{upgrade: 1.1.0}, {downgrade: {to: 1.0.0, count: 1}}"}.run(t)
	r.wantWhole(t)
	for name, a := range r.agents {
		if a.self.Version != "v1.0.0" {
			t.Errorf("%s ends on %s", name, a.self.Version)
		}
	}
}

func TestALeaderThatCannotHandOverIsDeposed(t *testing.T) {
	r := fakeRun{steps: "{move-leader: n3}, {pick: leader}", bare: true}.run(t)
	r.wantTold(t, "make n3 the leader [partition] | pick n3")
	r.wantWhole(t)
}

func TestASuccessorTakesAPlaceByStarting(t *testing.T) {
	r := fakeRun{steps: "{replace: n3}", succeeds: true}.run(t)
	r.wantTold(t, "replace n3 with n4 [kill doubt notice announce start await remove]")
}

func TestStepsCanLandInBootstrap(t *testing.T) {
	r := fakeRun{keys: "boot: [n1]", steps: "{partition: n1, for: 2s, background: true}, {start: [n2, n3], when: 1s}"}.run(t)
	r.wantTold(t, "cut n1 from the rest | start n2 and n3 [start]")
	r.wantWhole(t)
}

func TestAFaultWithNoEffectIsAnError(t *testing.T) {
	for _, step := range []string{"pause", "partition"} {
		r := fakeRun{steps: "{" + step + ": n2, when: 1s}", beside: func(f *fake) { f.deaf.Store(true) }}.run(t)
		expect.Error(t, r.err, "the step did not take effect")
	}
}

func TestAFaultOfOnesOwnIsUndoneWhereItWasApplied(t *testing.T) {
	var calls []string
	note := func(what string) func(context.Context, nemesis.Victim) error {
		return func(_ context.Context, v nemesis.Victim) error {
			if v.Identity.Node == "n3" {
				return nemesis.ErrNotApplied
			}
			calls = append(calls, what+" "+v.DataDir)
			return nil
		}
	}
	r := fakeRun{steps: "{spoil: [n2, n3]}, {spoil: n3}", own: []nemesis.Fault{{Verb: "spoil", Apply: note("apply"), Undo: note("undo")}}}.run(t)
	r.wantTold(t, "spoil n2 and n3 | spoil n3: skipped: the fault was not applied")
	if want := []string{"apply /n2/data", "undo /n2/data"}; !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
}

type expiry struct {
	Licence string `yaml:"licence"`
}

// expire is a verb of one's own that notes its calls.
func expire(calls *[]string, permit string) []nemesis.Fault {
	return []nemesis.Fault{nemesis.Verb[expiry]{
		Name: "expire", Effect: history.NodeSlowed, PermitsExit: permit,
		Draw: func(*rand.Rand) expiry { return expiry{"drawn"} },
		Apply: func(_ context.Context, v nemesis.Victim, e expiry) (string, error) {
			*calls = append(*calls, e.Licence+" on "+v.Identity.Node)
			return "it says so", nil
		},
		Undo: func(context.Context, nemesis.Victim, expiry) (string, error) { return "", nil },
	}.Fault()}
}

func TestAVerbOfOnesOwnHasArgumentsAnEffectAndAProbe(t *testing.T) {
	var calls []string
	r := fakeRun{steps: "{expire: {nodes: n2, licence: gold}, for: 1s}", own: expire(&calls, "")}.run(t)
	r.wantWhole(t)
	step := r.ended(func(s *history.Step) bool { return s.Plan == 1 })[0].Step
	if !slices.Equal(calls, []string{"gold on n2"}) || step.Effect != history.NodeSlowed || step.Probe != "it says so" {
		t.Errorf("the calls are %q, and the step is %+v", calls, step)
	}

	calls = nil
	fakeRun{keys: "time-limit: 30s", faults: plan.Words("expire"), own: expire(&calls, "")}.run(t).wantWhole(t)
	if len(calls) == 0 || !strings.HasPrefix(calls[0], "drawn on ") {
		t.Errorf("a random plan made the calls %q", calls)
	}
}

func TestAVerbOfOnesOwnPermitsAnExitOnlyWhileItLasts(t *testing.T) {
	const reason = "its licence had expired"
	for name, c := range map[string]struct {
		permit string
		crash  func(*fake)
		want   string
	}{
		"during the fault": {reason, crashAfter(time.Second, "n2"), reason},
		"after its heal":   {reason, crashAfter(8*time.Second, "n2"), ""},
		"with no permit":   {"", crashAfter(time.Second, "n2"), ""},
		"a runtime error":  {reason, crashAfter(time.Second, "n2", "panic: runtime error: index out of range [1] with length 1"), ""},
	} {
		r := fakeRun{steps: "{expire: {nodes: n2}, for: 3s}, {wait: 10s}", own: expire(new([]string), c.permit), beside: c.crash}.run(t)
		if got := r.permits("n2"); len(got) == 0 || got[0] != c.want {
			t.Errorf("%s: the permits are %q, want %q first", name, got, c.want)
		}
	}
}

// Stored histories have no effects, and must be judged as new ones are.
// Nothing is derived for a verb that came later, since no such history holds it.
func TestRecordedEffectsAreThoseThatStoredRunsAreGiven(t *testing.T) {
	for _, verb := range verbs {
		for _, e := range (fakeRun{steps: verb[0]}).run(t).ended(func(*history.Step) bool { return true }) {
			if derived := (&history.Step{Verb: e.Step.Verb}).Does(); derived != "" && derived != e.Step.Effect {
				t.Errorf("%s records the effect %q, and a stored step is given %q", e.Step.Verb, e.Step.Effect, derived)
			}
		}
	}
}
