package membership_test

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
)

func TestRosterFollowsTheSteps(t *testing.T) {
	type roster = []membership.Entry
	anonymous := history.Member{Name: "n1", Addr: "10.0.0.1"}
	withID := func(id string) history.Member { m := anonymous; m.ID = id; return m }
	entry := func(id string, p membership.Presence) membership.Entry {
		return membership.Entry{Node: "n1", Kind: "server", Member: withID(id), Presence: p}
	}
	// announce is an Add whose ID is known only when it ends.
	announce := func(r *run, id string, outcome history.Outcome) {
		r.steps++
		for _, s := range []history.Step{
			{Outcome: history.Begin, Change: &history.Change{Member: anonymous}},
			{Outcome: outcome, Change: &history.Change{Member: withID(id)}},
		} {
			s.ID, s.Change.Action, s.Change.Node, s.Change.Kind = r.steps, history.Add, "n1", "server"
			r.log(history.Event{Step: &s})
		}
	}
	remove := func(r *run, outcome history.Outcome) { r.change(history.Remove, "n1", withID("a"), outcome) }
	for _, tc := range []struct {
		name string
		play func(*run)
		want roster
	}{
		{"a failed add leaves nothing", func(r *run) { announce(r, "", history.Fail) }, roster{}},
		{"an unknown add", func(r *run) { announce(r, "", history.Unknown) }, roster{entry("", membership.Either)}},
		{"an unknown add, retried", func(r *run) { announce(r, "", history.Unknown); announce(r, "a", history.OK) },
			roster{entry("a", membership.Present)}},
		{"an unknown add whose retry fails", func(r *run) { announce(r, "", history.Unknown); announce(r, "", history.Fail) },
			roster{entry("", membership.Either)}},
		{"the node tells its ID", func(r *run) { announce(r, "", history.OK); r.start(identity("n1", withID("a"))) },
			roster{entry("a", membership.Present)}},
		{"a failed removal", func(r *run) { announce(r, "a", history.OK); remove(r, history.Fail) }, roster{entry("a", membership.Present)}},
		{"an unknown removal, retried", func(r *run) { announce(r, "a", history.OK); remove(r, history.Unknown); remove(r, history.OK) },
			roster{entry("a", membership.Absent)}},
		{"a removal under way", func(r *run) {
			announce(r, "a", history.OK)
			r.log(history.Event{Step: &history.Step{ID: 9, Outcome: history.Begin, Change: &history.Change{Action: history.Remove, Node: "n1"}}})
		}, roster{entry("a", membership.Either)}},
		{"a successor in the same slot", func(r *run) { announce(r, "a", history.OK); remove(r, history.OK); announce(r, "b", history.OK) },
			roster{entry("a", membership.Absent), entry("b", membership.Present)}},
		{"a successor beside a member that was not removed", func(r *run) { announce(r, "a", history.OK); announce(r, "b", history.OK) },
			roster{entry("a", membership.Present), entry("b", membership.Present)}},
		{"a newcomer that turns out to be the old member", func(r *run) {
			announce(r, "a", history.OK)
			remove(r, history.OK)
			announce(r, "", history.OK)
			r.start(identity("n1", withID("a")))
		}, roster{entry("a", membership.Present)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := boot(raft, 0)
			tc.play(r)
			if got := r.monitor.Roster(); !slices.Equal(got, tc.want) {
				t.Errorf("\n got %+v\nwant %+v", got, tc.want)
			}
		})
	}
}

func TestMatchAndConforms(t *testing.T) {
	r := boot(gossip, 3)
	r.remove("n3")
	successor := history.Member{ID: "successor", Name: "n4", Addr: member("n3").Addr}
	r.joinAs(identity("n4", successor), successor)
	for _, tc := range []struct {
		listed   history.Member
		entry    int
		conforms bool
	}{
		{member("n1"), 0, true},
		{history.Member{ID: "id-n1", Status: history.Leaving}, 0, false},
		{history.Member{ID: "id-n1", Status: history.Down}, 0, false},
		{history.Member{ID: "id-n1", Name: "former", Status: history.Down}, 0, true},
		{history.Member{Name: "n2", Addr: "10.0.0.9", Status: history.Alive}, 1, false},
		{member("n3"), 2, false},
		{history.Member{ID: "id-n3", Status: history.Left}, 2, true},
		{history.Member{Addr: successor.Addr, Status: history.Alive}, 3, true},
		{history.Member{ID: "other", Name: "n1", Status: history.Alive}, -1, false},
	} {
		entry, conforms := r.monitor.Match("lan", tc.listed), r.monitor.Conforms("lan", tc.listed)
		if entry != tc.entry || conforms != tc.conforms {
			t.Errorf("%+v: entry %d, conforms %t; want %d, %t", tc.listed, entry, conforms, tc.entry, tc.conforms)
		}
	}
	if !r.monitor.Required("lan", 0) || r.monitor.Required("lan", 2) {
		t.Error("a running member must be required, and a removed one not")
	}
}

func TestTrouble(t *testing.T) {
	for _, tc := range []struct {
		nodes int
		play  func(*run)
		want  string
	}{
		{0, func(*run) {}, "no node is known to be a member"},
		{3, func(*run) {}, ""},
		{3, func(r *run) { r.join("n4"); r.poll() }, ""},
		{3, func(r *run) { r.join("n4") }, "n1, n2 and n3 still do not list n4 in raft"},
		{3, func(r *run) { r.kill("n2") }, "n2 is not running"},
		{3, func(r *run) { r.kill("n2"); r.restart("n2") }, "too few requests went through n2"},
		{3, func(r *run) { r.always(refuses("no"), "n2"); r.poll() }, "n2 cannot serve a request"},
		{3, func(r *run) { r.always(noAnswer, "n2"); r.poll() }, `n2 gives no view of raft: "timed out"`},
	} {
		r := boot(raft, tc.nodes)
		tc.play(r)
		if got := r.monitor.Trouble(); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestSettledWaitsForAnUnbrokenWindow(t *testing.T) {
	for _, tc := range []struct {
		name string
		play func(*run)
		want int
	}{
		{"calm from the first views", func(*run) {}, 7},
		{"a break starts it again", func(r *run) { r.during(5*sec, 6*sec, omits("", "n1"), "n2") }, 12},
		{"a single lost view does not", func(r *run) { r.during(4*sec, 5*sec, noAnswer, "n2") }, 7},
		{"never calm", func(r *run) { r.always(refuses("no"), "n2") }, 36},
	} {
		r := boot(raft, 3)
		if r.monitor.Settled(forever) {
			t.Fatal("settled before the heal")
		}
		tc.play(r)
		r.settle()
		if got := int((r.now - r.healed) / sec); got != tc.want {
			t.Errorf("%s: settled after %d s, want %d", tc.name, got, tc.want)
		}
	}
}
