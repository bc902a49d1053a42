package bugs

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/spacetest"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/etcd"
)

const (
	diverged = "db/replicas-agree/diverged"
	stale    = "db/linearizability/stale-read"
	lost     = "db/set/lost"
	crash    = "db/no-unplanned-exit/panic/nil"
)

func TestWrongAnswersAreSymptomsOnlyOfMembersThatDiffer(t *testing.T) {
	for want, ids := range map[string][]string{
		fmt.Sprint(crash, " [] ", diverged, " [", stale, " ", lost, "] "): {lost, crash, diverged, stale, lost},
		fmt.Sprint(lost, " [] ", stale, " [] "):                           {lost, stale},
		fmt.Sprint(lost, " [db/watch/lost] "):                             {lost, "db/watch/lost"},
	} {
		findings := []checkers.Finding{{Fingerprint: "db/can-join/refused", FollowsFrom: "roster"}}
		for _, id := range ids {
			findings = append(findings, checkers.Finding{Fingerprint: id})
		}
		var got string
		for _, s := range Sightings(findings) {
			got += fmt.Sprintf("%s %v ", s.Cause.ID(), s.Symptoms)
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhichBugsAreOne(t *testing.T) {
	bug := func(cause string, needs ...string) *Bug { return &Bug{Cause: cause, Routes: []Needs{needs}} }
	for name, c := range map[string]struct {
		a, b *Bug
		same bool
	}{
		"a crash, by any way":                  {bug(crash, "step kill"), bug(crash, "workload set"), true},
		"wrong data with and without a fault":  {bug(diverged, "step kill", "workload set"), bug(diverged, "workload mixed"), false},
		"the same, if the fault was left over": {bug(diverged, "step kill", "workload set"), bug(diverged, "workload set"), true},
		"one fault through two workloads":      {bug(lost, "step kill", "workload set"), bug(stale, "step kill", "workload register"), true},
		"two wrong answers with no fault":      {bug(lost, "workload set"), bug(stale, "workload set"), false},
		"two wrong answers with other faults":  {bug(lost, "step kill"), bug(stale, "step pause"), false},
		"a divergence and a loss by one fault": {bug(diverged, "step kill", "workload lock"), bug(lost, "step kill", "workload set"), true},
		"one crash on two occasions":           {bug(crash+"-in-txn-canceled@db.apply", "step kill"), bug(crash+"-in-txn-late@db.apply", "step pause"), true},
		"two crashes in one function":          {bug(crash+"-in-txn@db.apply", "step kill"), bug(crash+"-map@db.apply", "step kill"), false},
		"a crash and a loss by one fault":      {bug(crash, "step kill"), bug(lost, "step kill"), false},
	} {
		if Same(c.a, c.b) != c.same || Same(c.b, c.a) != c.same {
			t.Errorf("%s: want the same bug to be %v", name, c.same)
		}
	}
}

func TestACrashIsKnownByItsSiteWhateverLedToIt(t *testing.T) {
	const canceled, late = crash + "-in-txn-canceled@db.apply", crash + "-in-txn-late@db.apply"
	b, other := &Bug{Cause: canceled, Routes: []Needs{{"step kill"}}}, Needs{"step pause"}
	if !b.Explains(canceled, other) || b.Threatens(other) {
		t.Error("other faults must show the same bug, and not be avoided for it")
	}
	// The user may have excused only the fingerprint that they have seen.
	if b.Explains(late, other) || !b.CrashesAs(late) || b.CrashesAs(crash+"-in-txn-canceled@db.read") {
		t.Error("another message from that site must be only a likely case of it, and another site none")
	}
}

func TestABugShedsWhatItShowsWithout(t *testing.T) {
	space := spacetest.New(etcd.System(), plan.All)
	needs := func(text string) Needs {
		return NeedsOf(spacetest.Parse(t, space, []byte("system: etcd\n"+text)), space)
	}
	route := needs("workload: set\nsteps: [{join: {role: learner}, as: x}, {wait: 1s}, {pause: x}]")
	if want := (Needs{"step join", "step pause", "with join role learner", "workload set"}); !slices.Equal(route, want) {
		t.Fatalf("the plan is made of %q, want %q", route, want)
	}
	b, other := &Bug{Cause: crash, Routes: []Needs{route}}, needs("workload: lock\nsteps: [{pause: n1}, {kill: n1}, {join: {role: learner}}]")
	if b.InTheWay(other) || !b.Explains(crash, other) || b.Explains(crash, needs("steps: [{pause: n1}]")) {
		t.Error("another workload must be let through and be the same bug, and other faults a new way to it")
	}
	if !b.Learn(Sighting{Cause: checkers.Finding{Fingerprint: crash}}, other) || !slices.Equal(b.Routes[0], route[:3]) {
		t.Errorf("the bug needs %q, want %q", b.Routes, route[:3])
	}
}

func TestASwitchIsANeedOnlyIfItIsOn(t *testing.T) {
	space := spacetest.New(etcd.System(), "slow-disk")
	for args, want := range map[string]Needs{"hang: true": {"step slow-disk", "with slow-disk hang"}, "by: 1s": {"step slow-disk"}} {
		sc := spacetest.Parse(t, space, []byte("{system: etcd, steps: [{slow-disk: {nodes: leader, "+args+"}, for: 1s}]}"))
		if got := NeedsOf(sc, space); !slices.Equal(got, want) {
			t.Errorf("with %s, the needs are %q", args, got)
		}
	}
}

func TestOnlyAMissedDeadlineIsAStuckCluster(t *testing.T) {
	for id, want := range map[string]bool{
		"etcd/single-leader/no-leader": true, "etcd/single-leader/two-leaders": false,
		"etcd/no-unplanned-exit/panic": false, "etcd/set/lost": false,
	} {
		if got := Stuck(id); got != want {
			t.Errorf("%s: got %v", id, got)
		}
	}
}
