package membership_test

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
)

func TestPropertiesThatCannotApplyAreLeftOut(t *testing.T) {
	for _, tc := range []struct {
		rules history.Rules
		want  []string
	}{
		{history.Rules{Deadline: 30 * sec, Window: 6 * sec, Poll: sec}, []string{"no-unplanned-exit", "every-node-serves"}},
		{ring, []string{"unique-identity", "no-resurrection", "no-unplanned-exit", "every-node-serves", "no-stuck-member", "roster", "views-agree"}},
		{gossip, []string{"unique-identity", "no-resurrection", "no-unplanned-exit", "every-node-serves", "single-leader",
			"no-stuck-member", "roster", "views-agree", "layers-agree"}},
	} {
		r := boot(tc.rules, 3)
		r.settle()
		var got []string
		for _, p := range r.check().Properties {
			got = append(got, p.Name)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("layers %v: got %v, want %v", tc.rules.Layers, got, tc.want)
		}
	}
}

func TestNothingHoldsWithoutEvidence(t *testing.T) {
	healthy := boot(raft, 3)
	healthy.settle()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, report := range map[string]checkers.Report{
		"an empty history":  membership.Checker().Check(t.Context(), &history.History{Header: healthy.Header}),
		"a cancelled check": membership.Checker().Check(cancelled, &healthy.History),
	} {
		if statusOf(report, "can-join") != checkers.Undecided {
			t.Errorf("%s leaves can-join out", name)
		}
		for _, p := range report.Properties {
			if p.Status != checkers.Undecided {
				t.Errorf("%s: %s is %s", name, p.Name, p.Status)
			}
		}
	}
}

func TestFindingShowsWhoBelievedWhat(t *testing.T) {
	r := boot(gossip, 4)
	r.always(status("lan", "n1", history.Leaving), "n3")
	r.always(noAnswer, "n4")
	r.settle()
	f := r.check().Findings[0]
	want := &checkers.Table{
		Layer: "lan", Members: []string{"n1", "n2", "n3", "n4"}, Expected: []string{"present", "present", "present", "present"},
		Rows: []checkers.Row{
			{Observers: []string{"n1", "n2"}, Cells: []string{"alive", "alive", "alive", "alive"}},
			{Observers: []string{"n3"}, Cells: []string{"leaving", "alive", "alive", "alive"}},
			{Observers: []string{"n4"}, Cells: []string{"no answer", "no answer", "no answer", "no answer"}},
		},
	}
	if !reflect.DeepEqual(f.Table, want) {
		t.Errorf("table:\n got %+v\nwant %+v", f.Table, want)
	}
	if !slices.Equal(f.Nodes, []string{"n3", "n1"}) || f.From != r.healed+sec || f.To != r.healed+155*sec {
		t.Errorf("nodes %v, from %v to %v", f.Nodes, f.From, f.To)
	}
	if !slices.ContainsFunc(f.Evidence, func(i int) bool {
		v := r.Events[i].View
		return v != nil && v.Observer == "n3" && v.Began > r.healed+gossip.Deadline
	}) {
		t.Errorf("the evidence %v holds no late view from n3", f.Evidence)
	}
}

func TestUnrelatedCausesBothLead(t *testing.T) {
	r := boot(gossip, 3)
	r.exit(history.Exit{Node: "n2", Code: 1})
	r.restart("n2")
	r.wait(5 * sec)
	r.always(status("lan", "n1", history.Leaving), "n3")
	r.settle()
	var got [][2]string
	for _, f := range r.check().Findings {
		got = append(got, [2]string{f.Property, f.FollowsFrom})
	}
	want := [][2]string{{"no-unplanned-exit", ""}, {"no-stuck-member", ""}, {"views-agree", "no-stuck-member"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// lag makes a node list the present members for a while, whatever happens next.
func lag(r *run, node string, d time.Duration) {
	for _, layer := range r.Header.Rules.Layers {
		frozen := r.view(node, layer, 0)
		r.during(0, d, inLayer(layer.Name, func(v *history.View) {
			v.Members, v.Leader, v.Term = slices.Clone(frozen.Members), frozen.Leader, frozen.Term
		}), node)
	}
	r.during(0, d, refuses("cut off"), node)
}

// correctCluster plays random steps on a cluster that always converges in time.
func correctCluster(t *rapid.T) *run {
	rules := rapid.SampledFrom([]history.Rules{raft, gossip, ring}).Draw(t, "rules")
	rules.Deadline, rules.Window = 20*sec, 6*sec
	r := boot(rules, 3)
	upTo := func(n int) time.Duration { return time.Duration(rapid.IntRange(0, n).Draw(t, "seconds")) * sec }
	spares := []string{"n4", "n5", "n6", "n7"}
	for range rapid.IntRange(0, 8).Draw(t, "steps") {
		node := rapid.SampledFrom(r.running).Draw(t, "node").Node
		outcome := rapid.SampledFrom([]history.Outcome{history.OK, history.Unknown, history.Fail}).Draw(t, "outcome")
		happens := outcome == history.OK || outcome == history.Unknown && rapid.Bool().Draw(t, "happens")
		switch verb := rapid.SampledFrom([]string{"lag", "mute", "restart", "elect", "join", "remove"}).Draw(t, "verb"); {
		case verb == "lag":
			lag(r, node, upTo(18))
		case verb == "mute":
			r.during(0, upTo(18), noAnswer, node)
		case verb == "restart":
			r.kill(node)
			r.wait(upTo(3))
			r.restart(node)
		case verb == "elect":
			r.leader, r.term = member(node).ID, r.term+1
		case verb == "join" && len(spares) > 0:
			node, spares = spares[0], spares[1:]
			r.change(history.Add, node, member(node), outcome)
			if happens {
				r.restart(node)
				r.members = append(r.members, member(node))
			}
		case verb == "remove" && node != "n1":
			r.change(history.Remove, node, member(node), outcome)
			if happens {
				r.kill(node)
				r.unlist(node)
				r.leader, r.term = "id-n1", r.term+1
			}
		}
		r.wait(upTo(8))
	}
	return r
}

func TestCorrectClustersPass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := correctCluster(t)
		r.settle()
		if trouble := r.monitor.Trouble(); trouble != "" && r.now-r.healed >= 26*sec {
			t.Fatalf("still troubled at the end: %s", trouble)
		}
		if j := checkers.Combine("", r.check()); j.Verdict != checkers.Pass {
			t.Fatalf("%s: %+v %v", j.Verdict, j.Findings, j.Reasons)
		}
	})
}

// Whatever goes wrong, and whenever: a run that the Monitor ends early passes,
// and one that is still wrong at the end does not.
func TestSettledAgreesWithTheChecker(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := correctCluster(t)
		defect := rapid.SampledFrom([]edit{
			omits("", "n1"), status("", "n1", history.Leaving), adds("", member("n9"), history.Alive), refuses("no"), noAnswer, unobserved,
		}).Draw(t, "defect")
		from := time.Duration(rapid.IntRange(0, 20).Draw(t, "from")) * sec
		to := from + time.Duration(rapid.IntRange(1, 40).Draw(t, "length"))*sec
		r.during(from, to, defect, "n1")
		r.settle()
		took := r.now - r.healed
		j := checkers.Combine("", r.check())
		if took < 26*sec && j.Verdict != checkers.Pass {
			t.Fatalf("settled after %v, but %s: %+v %v", took, j.Verdict, j.Findings, j.Reasons)
		}
		if took == 26*sec && to > took && j.Verdict == checkers.Pass {
			t.Fatal("a defect that lasted through the window passed")
		}
	})
}
