package verbs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/rewind"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// wantRecovered is wantWhole, and fails the test unless so many recoveries kept what they had to.
func (r *fakeRun) wantRecovered(t *testing.T, count int) {
	t.Helper()
	r.wantWhole(t)
	epochs := rewind.EpochsOf(&r.History)
	for _, p := range epochs.Check(t.Context(), &r.History).Properties {
		if p.Status != checkers.Held {
			t.Errorf("%s is %s: %s, after %s", p.Name, p.Status, p.Detail, r.told())
		}
	}
	if got := len(epochs.Recoveries()); count >= 0 && got != count {
		t.Errorf("%d recoveries were completed, want %d, after %s", got, count, r.told())
	}
}

func TestARecoveryGoesOnAfterAFaultOrARefusal(t *testing.T) {
	const forced = "{lose-majority: [n1, n2], when: 1s}, {recover: n3, id: r, background: true}, "
	for name, r := range map[string]fakeRun{
		"a kill that ends":       {steps: forced + "{kill: n3, when: {after: r, part: start}, for: 2s}"},
		"a kill until the heal":  {steps: forced + "{kill: n3, when: {after: r, part: start}}"},
		"a pause until the heal": {steps: forced + "{pause: n3, when: {after: r, part: start}}"},
		"the heal of an earlier kill": {
			steps: "{kill: n1, id: k}, {lose-majority: [n1, n2]}, {recover: n3}, {heal: k}",
		},
		"a refusal to force": {
			steps:  forced + "{wait: 1s}",
			beside: refusing("force", true), beforeHeal: refusing("force", false),
		},
		"a refusal to restore": {
			steps:  "{backup: n1, when: 1s}, {restore: {}}",
			beside: refusing("restore", true), beforeHeal: refusing("restore", false),
		},
	} {
		t.Run(name, func(t *testing.T) { r.run(t).wantRecovered(t, 1) })
	}
}

func TestANewClusterThatCannotUnpackIsRestoredOnceItServes(t *testing.T) {
	r := fakeRun{steps: "{backup: n2}, {restore: {into: new, count: 1}}", bare: true}.run(t)
	if want := "[kill remove rewind wipe start await restore verify]"; !strings.HasSuffix(r.told(), want) {
		t.Errorf("got %s, want %s", r.told(), want)
	}
	r.wantRecovered(t, 1)
}

func TestOnlyAQuorumOfOldMembersIsAnOperatorError(t *testing.T) {
	for returning, isError := range map[string]bool{"n1": false, "[n1, n2]": true} {
		r := fakeRun{steps: "{lose-majority: [n1, n2]}, {recover: n3}, {bring-back: " + returning + "}"}.run(t)
		if got := len(r.ended(func(s *history.Step) bool { return s.OperatorError != "" })) > 0; got != isError {
			t.Errorf("bringing back %s: an operator error is %v", returning, got)
		}
	}
}

func TestASettingLastsForOneStart(t *testing.T) {
	r := fakeRun{steps: "{restart: {nodes: n2, set: {cache: 1}}}, {restart: n2}"}.run(t)
	want := [][]systems.KeyValue{nil, {{Key: "cache", Value: "1"}}, nil}
	if got := r.agents["n2"].settings; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the starts of n2 had %v, want %v", got, want)
	}
}

func TestMistakesInARecoveryAreRefused(t *testing.T) {
	for steps, want := range map[string]string{
		"{restore: {}}": `no earlier step is a "backup"`,
		"{wait: 1s, id: a}, {backup: n1}, {restore: a}":         `the step "a" is not a "backup"`,
		"{backup: n1}, {restore: {count: 3}}":                   `"count" needs "into: new"`,
		"{backup: n1}, {restore: {into: nwe}}":                  "new",
		"{lose-majority: minority}":                             "does not cost the quorum",
		"{backup: all}":                                         "several nodes",
		"{recover: [n1, n2]}":                                   "several survivors",
		"{recover: majority}":                                   "several nodes",
		"{lose-majority: {nodes: [n1, n2], sparing: n3}}":       "either",
		"{restart: {nodes: n1, old-member: keep}}":              "under a new ID",
		"{restart: {nodes: n1, data: renew, old-member: keep}}": "is still listed",
		"{restart: {nodes: n1, set: {name: x}}}":                "sunder decides the name",
	} {
		sc, err := plan.Parse("test.yaml", strings.NewReader("system: fake\nnodes: 3\nsteps: ["+steps+"]"), nemesis.Kinds())
		expect.NoError(t, err)
		_, err = plan.Validate(sc, nemesis.Subject(fakeSystem, fakeAdapter{}), nemesis.Kinds())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
}

func TestRandomRecoveriesLeaveACorrectClusterWhole(t *testing.T) {
	var recoveries int
	for seed := range 30 {
		faults := []plan.Word{"recovery", "partition", "kill", "pause"}
		r := fakeRun{faults: faults, keys: fmt.Sprintf("seed: %d\nnodes: %d\ntime-limit: 30s", seed, 3+seed%3), bare: seed%2 == 0}.run(t)
		if r.wantRecovered(t, -1); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
		recoveries += len(r.ended(func(s *history.Step) bool { return s.Resumed != nil }))
	}
	if recoveries < 30 {
		t.Errorf("only %d recoveries were completed", recoveries)
	}
}
