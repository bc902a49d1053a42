package membership_test

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
)

func failedJoin(r *run) {
	r.step(history.Step{Verb: history.VerbCanJoin, Outcome: history.Fail, Nodes: []string{"n5"}, Error: "no replica"})
}

func TestNoResurrection(t *testing.T) {
	const returns = "no-resurrection/removed-member-returns"
	ghost := adds("", member("n4"), history.Down)
	verify(t, []scenario{
		{name: "a ghost late in the window", rules: ring, nodes: 4,
			play:  func(r *run) { r.remove("n4"); r.during(30*sec, forever, ghost, "n2"); r.settle(); failedJoin(r) },
			leads: returns, symptoms: []string{"roster", "views-agree", "can-join"},
			summary: "n4 came back as a member of ring 33 s after its removal; n2 had dropped it, and lists it again"},
		{name: "a ghost in the last views", rules: ring, nodes: 4,
			play:  func(r *run) { r.remove("n4"); r.during(154*sec, forever, ghost); r.sitOut() },
			leads: returns, symptoms: []string{"roster"}, undecided: []string{"views-agree"},
			summary: "n4, which was removed, is back as a member of ring 155 s after the heal; n1, n2 and n3 had dropped it, and list it again"},
		{name: "a lasting ghost in a cut history", rules: ring, nodes: 4,
			play:  func(r *run) { r.remove("n4"); r.always(ghost); r.wait(40 * sec) },
			leads: returns, undecided: []string{"every-node-serves", "no-stuck-member", "roster", "views-agree"}},
		{name: "a member that a restore brings back for a while", rules: ring, nodes: 4, play: func(r *run) {
			r.remove("n4")
			r.step(history.Step{Verb: "rewind", Outcome: history.OK, Rewind: &history.Rewind{}})
			r.during(0, 60*sec, ghost)
			r.wait(60 * sec)
			r.settle()
		}},
		{name: "a tombstone", rules: ring, nodes: 4,
			play: func(r *run) { r.remove("n4"); r.always(adds("", member("n4"), history.Left)); r.sitOut() }},
		{name: "an observer that never heard of the removal", rules: ring, nodes: 4,
			play: func(r *run) { r.during(0, 100*sec, ghost, "n2"); r.remove("n4"); r.wait(90 * sec); r.settle() }},
		{name: "a log replayed after a restart", rules: raft, nodes: 4, play: func(r *run) {
			r.remove("n4")
			r.kill("n2")
			r.restart("n2")
			r.during(0, 3*sec, ghost, "n2")
			r.wait(10 * sec)
			r.settle()
		}},
		{name: "a replay held up by a partition", rules: raft, nodes: 4, play: func(r *run) {
			r.remove("n4")
			r.during(0, 60*sec, ghost, "n2")
			r.during(0, 60*sec, refuses("no leader"), "n2")
			r.wait(60 * sec)
			r.settle()
		}},
		{name: "a member added again", rules: ring, nodes: 4, play: func(r *run) { r.remove("n4"); r.join("n4"); r.sitOut() }},
		{name: "a successor with the same name and address", rules: ring, nodes: 4, play: func(r *run) {
			r.remove("n4")
			successor := member("n4")
			successor.ID = "successor"
			r.joinAs(identity("n4", successor), successor)
			r.always(alters("", "n1", func(m *history.Member) { m.ID = "" }))
			r.sitOut()
		}},
	})
}

func TestUniqueIdentity(t *testing.T) {
	twin := member("n4")
	twin.ID = "id-n3"
	clones := func(r *run) { r.clone("n2", "n1"); r.clone("n3", "n1") }
	verify(t, []scenario{
		{name: "one machine ID on three nodes", rules: registry, nodes: 1, play: func(r *run) { clones(r); r.settle() },
			leads: "unique-identity/shared-id", summary: "n1, n2 and n3 share the ID id-n1, so one member is listed for three nodes"},
		{name: "refused clones", rules: registry, nodes: 1,
			play:  func(r *run) { clones(r); r.always(refuses("503"), "n2", "n3"); r.settle() },
			notes: []string{"n2 and n3, clones of n1, were refused"}},
		{name: "a clone that wins the race to register", rules: registry, nodes: 1, play: func(r *run) {
			clones(r)
			r.always(refuses("503"), "n1", "n3")
			r.always(alters("", "n1", func(m *history.Member) { m.Name, m.Addr = "", "10.0.0.2" }))
			r.settle()
		}, notes: []string{"n2, a clone of n1, was admitted in its place, never beside it", "n3, a clone of n1, was refused"}},
		{name: "a copied disk, after which the original panics", rules: raft, nodes: 3, play: func(r *run) {
			r.clone("n4", "n3")
			r.wait(5 * sec)
			r.exit(history.Exit{Node: "n3", Code: 2, Tail: []string{"panic: tocommit out of range"}})
			r.settle()
		}, leads: "unique-identity/shared-id", symptoms: []string{"no-unplanned-exit"}},
		{name: "a clone that serves only while the original is down", rules: raft, nodes: 3, play: func(r *run) {
			r.kill("n3")
			r.clone("n4", "n3")
			r.wait(5 * sec)
			r.kill("n4")
			r.restart("n3")
			r.settle()
		}, notes: []string{"n4, a clone of n3, was admitted in its place, never beside it"}},
		{name: "peers list two members with one ID", rules: gossip, nodes: 3,
			play:  func(r *run) { r.clone("n4", "n3"); r.always(adds("lan", twin, history.Alive)); r.settle() },
			leads: "unique-identity/shared-id", symptoms: []string{"roster"},
			summary: "n3 and n4 share the ID id-n3, and n1 lists both as members while both run"},
		{name: "peers list two members with one name", rules: gossip, nodes: 3, play: func(r *run) {
			namesake := member("n4")
			namesake.Name = "n3"
			r.joinAs(identity("n4", namesake), namesake)
			r.settle()
		}, leads: "unique-identity/shared-name"},
		{name: "a clone that only lists itself", rules: gossip, nodes: 3,
			play:  func(r *run) { r.clone("n4", "n3"); r.always(adds("lan", twin, history.Alive), "n4"); r.settle() },
			notes: []string{"n4, a clone of n3, was refused"}},
		{name: "a killed incarnation that gossip still lists", rules: gossip, nodes: 3, play: func(r *run) {
			r.kill("n3")
			r.members[2] = twin
			r.change(history.Update, "n4", twin, history.OK)
			r.start(identity("n4", twin))
			r.during(0, 8*sec, adds("lan", member("n3"), history.Alive))
			r.settle()
		}},
	})
}

func TestNoUnplannedExit(t *testing.T) {
	viewed := []string{"single-leader", "no-stuck-member", "roster", "views-agree"}
	exits := func(x history.Exit) func(*run) {
		return func(r *run) { x.Node = "n2"; r.exit(x); r.restart("n2"); r.settle() }
	}
	const race = "fatal error: concurrent map writes"
	logged := history.Event{Match: &history.Match{Node: "n2", Pattern: crash.Pattern, Line: race}}
	verify(t, []scenario{
		{name: "a panic", rules: raft, nodes: 3, play: exits(history.Exit{Code: 2, Tail: []string{"panic: nil map", "", "goroutine 1 [running]:"}}),
			leads: "no-unplanned-exit/panic", summary: `server on n2 panicked: "panic: nil map"`},
		{name: "a fatal error in a structured log", rules: raft, nodes: 3,
			play:  exits(history.Exit{Code: 1, Tail: []string{`{"level":"fatal","msg":"cannot open","error":"bad WAL"}`, "bye"}}),
			leads: "no-unplanned-exit/exit", summary: `server on n2 exited with status 1 when no step asked it to: "cannot open: bad WAL"`},
		{name: "a signal", rules: raft, nodes: 3, play: exits(history.Exit{Signal: "SIGBUS"}), leads: "no-unplanned-exit/signal"},
		{name: "a node that stays down", rules: raft, nodes: 3,
			play:  func(r *run) { r.exit(history.Exit{Node: "n2", Code: 1}); r.settle() },
			leads: "no-unplanned-exit/exit", symptoms: []string{"every-node-serves"}, undecided: viewed},
		{name: "a crash behind a supervisor", rules: raft, nodes: 3, play: func(r *run) { r.log(logged); r.log(logged); r.settle() },
			leads: "no-unplanned-exit/panic", summary: `a process on n2 crashed, though its server did not exit: "` + race + `"`},
		{name: "a crash that ends the server is told once", rules: raft, nodes: 3,
			play:  func(r *run) { r.log(logged); exits(history.Exit{Code: 2, Tail: []string{race}})(r) },
			leads: "no-unplanned-exit/panic", summary: `server on n2 panicked: "` + race + `"`},
		{name: "a permitted exit", rules: raft, nodes: 3, play: exits(history.Exit{Code: 1, Permit: "damaged data"})},
		{name: "out of memory", rules: raft, nodes: 3, play: exits(history.Exit{Signal: "SIGKILL", OutOfMemory: true})},
	})
}

func TestCanJoin(t *testing.T) {
	ends := func(outcome history.Outcome) func(*run) {
		return func(r *run) { r.settle(); r.step(history.Step{Verb: history.VerbCanJoin, Outcome: outcome}) }
	}
	verify(t, []scenario{
		{name: "refused", rules: raft, nodes: 3, play: func(r *run) { r.settle(); failedJoin(r) },
			leads: "can-join/join-failed", summary: `a fresh node, n5, could not join the healed cluster: "no replica"`},
		{name: "admitted", rules: raft, nodes: 3, play: func(r *run) {
			r.settle()
			r.log(history.Event{Step: &history.Step{ID: 99, Verb: history.VerbCanJoin, Outcome: history.Begin, Nodes: []string{"n4"}}})
			r.join("n4")
			r.wait(30 * sec)
			r.log(history.Event{Step: &history.Step{ID: 99, Verb: history.VerbCanJoin, Outcome: history.Fail, Nodes: []string{"n4"}}})
		}, leads: "can-join/admitted-not-serving", summary: "a fresh node, n4, was admitted to the healed cluster, and never came to serve"},
		{name: "listed, and between two exits", rules: raft, nodes: 3, play: func(r *run) {
			r.settle()
			r.log(history.Event{Step: &history.Step{ID: 99, Verb: history.VerbCanJoin, Outcome: history.Begin, Nodes: []string{"n4"}}})
			r.join("n4")
			for range 15 {
				r.exit(history.Exit{Node: "n4", Code: 1, Permit: "it was still joining", Tail: []string{"FATAL discovery failed"}})
				r.restart("n4")
				r.wait(2 * sec)
			}
			r.log(history.Event{Step: &history.Step{ID: 99, Verb: history.VerbCanJoin, Outcome: history.Fail, Nodes: []string{"n4"}}})
		}, leads: "can-join/join-failed", summary: `a fresh node, n4, could not join the healed cluster: it exited with "discovery failed"`},
		{name: "joined", rules: raft, nodes: 3, play: ends(history.OK)},
		{name: "skipped", rules: raft, nodes: 3, play: ends(history.Skipped), undecided: []string{"can-join"}},
		{name: "unknown", rules: raft, nodes: 3, play: ends(history.Unknown), undecided: []string{"can-join"}},
		{name: "stalled", rules: raft, nodes: 3, play: func(r *run) {
			r.settle()
			r.log(history.Event{Step: &history.Step{ID: 99, Verb: history.VerbCanJoin, Outcome: history.Begin}})
			r.stall(20*sec, 15*sec)
			r.wait(30 * sec)
			r.log(history.Event{Step: &history.Step{ID: 99, Verb: history.VerbCanJoin, Outcome: history.Fail}})
		}, undecided: []string{"can-join"}},
	})
}
