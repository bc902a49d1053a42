package membership_test

import (
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

func TestNoStuckMember(t *testing.T) {
	verify(t, []scenario{
		{name: "leaving for good", rules: gossip, nodes: 5,
			play:  func(r *run) { r.always(status("lan", "n1", history.Leaving), "n3"); r.settle() },
			leads: "no-stuck-member/stuck-leaving", symptoms: []string{"views-agree"},
			summary: "n3 still lists n1 as leaving 155 s after the heal; the other four list it alive"},
		{name: "leaving after it was seen alive", rules: gossip, nodes: 3,
			play:  func(r *run) { r.during(30*sec, forever, status("lan", "n1", history.Leaving), "n3"); r.settle() },
			leads: "no-stuck-member/stuck-leaving", symptoms: []string{"views-agree"}},
		{name: "joining for good", rules: ring, nodes: 3,
			play:  func(r *run) { r.always(status("ring", "n3", history.Joining)); r.settle() },
			leads: "no-stuck-member/stuck-joining", summary: "all three nodes still list n3 as joining 155 s after the heal"},
		{name: "never given its vote", rules: gossip, nodes: 3,
			play:  func(r *run) { r.always(role("n3", history.Learner)); r.settle() },
			leads: "no-stuck-member/stuck-learner", symptoms: []string{"roster"}},
		{name: "lag up to the deadline", rules: gossip, nodes: 3,
			play: func(r *run) { r.during(0, 120*sec+1, status("lan", "n1", history.Leaving), "n3"); r.settle() }},
		{name: "evicted, then a learner, then a voter", rules: gossip, nodes: 3, play: func(r *run) {
			r.during(0, 70*sec, omits("", "n3"), "n1", "n2")
			r.during(70*sec, 90*sec, role("n3", history.Learner))
			r.wait(60 * sec)
			r.settle()
		}},
	})
}

func TestALayerOnSomeOfTheNodes(t *testing.T) {
	rules := raft
	rules.Layers = []history.Layer{{Name: "raft", Replicas: 3}}
	verify(t, []scenario{
		{name: "three of four", rules: rules, nodes: 4, play: func(r *run) { r.always(omits("", "n4")); r.settle() }},
		{name: "a replica short", rules: rules, nodes: 4,
			play:  func(r *run) { r.always(omits("", "n4")); r.always(omits("", "n3")); r.settle() },
			leads: "roster/wrong-size"},
		{name: "a replica too many", rules: rules, nodes: 4, play: func(r *run) { r.settle() }, leads: "roster/wrong-size"},
		{name: "not the same three", rules: rules, nodes: 4,
			play:  func(r *run) { r.always(omits("", "n4"), "n1", "n2", "n3"); r.always(omits("", "n3"), "n4"); r.settle() },
			leads: "views-agree/members-differ"},
	})
}

func TestRoster(t *testing.T) {
	learner := member("n4")
	learner.Role = history.Learner
	addLearner := func(r *run) { r.joinAs(identity("n4", learner), learner) }
	promote := history.Member{ID: "id-n4", Role: history.Voter}
	verify(t, []scenario{
		{name: "a learner that all list as a voter", rules: raft, nodes: 3,
			play:  func(r *run) { addLearner(r); r.always(role("n4", history.Voter)); r.settle() },
			leads: "roster/wrong-role", summary: "all four nodes still list n4 as a voter 36 s after the heal; the steps made it a learner"},
		{name: "a learner, which need not serve", rules: raft, nodes: 3,
			play: func(r *run) { addLearner(r); r.always(refuses("not for learners"), "n4"); r.settle() }},
		{name: "an unknown promotion that happened", rules: raft, nodes: 3, play: func(r *run) {
			addLearner(r)
			r.change(history.Update, "n4", promote, history.Unknown)
			r.always(role("n4", history.Voter))
			r.settle()
		}},
		{name: "an unknown promotion that did not", rules: raft, nodes: 3,
			play: func(r *run) { addLearner(r); r.change(history.Update, "n4", promote, history.Unknown); r.settle() }},
		{name: "a member that all have lost", rules: raft, nodes: 3,
			play: func(r *run) { r.always(omits("", "n3")); r.settle() }, leads: "roster/member-missing"},
		{name: "a running member listed as down", rules: gossip, nodes: 3,
			play:  func(r *run) { r.always(status("lan", "n3", history.Down), "n1", "n2"); r.settle() },
			leads: "roster/listed-down", symptoms: []string{"views-agree", "layers-agree"},
			summary: "n1 and n2 still list n3 as down 155 s after the heal; n3 lists it alive"},
		{name: "a removal that never took effect", rules: raft, nodes: 3,
			play:  func(r *run) { r.kill("n3"); r.change(history.Remove, "n3", member("n3"), history.OK); r.settle() },
			leads: "roster/not-removed"},
		{name: "a refused join that is listed", rules: raft, nodes: 3, play: func(r *run) {
			r.change(history.Add, "n4", member("n4"), history.Fail)
			r.always(adds("", member("n4"), history.Alive))
			r.settle()
		}, leads: "roster/unknown-member"},
		{name: "an address that was not updated", rules: raft, nodes: 3,
			play:  func(r *run) { r.change(history.Update, "n2", history.Member{Addr: "10.0.0.9"}, history.OK); r.settle() },
			leads: "roster/wrong-address"},
		{name: "a member listed twice", rules: raft, nodes: 3,
			play: func(r *run) { r.always(adds("", member("n2"), history.Alive)); r.settle() }, leads: "roster/listed-twice"},
		{name: "a lost node that gossip keeps alive", rules: gossip, nodes: 3,
			play:  func(r *run) { r.kill("n3"); r.change(history.Doubt, "n3", member("n3"), history.OK); r.settle() },
			leads: "roster/dead-listed-alive"},
		{name: "tombstones that differ", rules: gossip, nodes: 4, play: func(r *run) {
			r.remove("n4")
			r.always(adds("lan", member("n4"), history.Left), "n1")
			r.always(adds("lan", member("n4"), history.Down), "n2")
			r.settle()
		}},
		{name: "the tombstone of a former name", rules: gossip, nodes: 3, play: func(r *run) {
			r.kill("n3")
			r.members[2].Name = "n4"
			r.change(history.Update, "n4", r.members[2], history.OK)
			r.start(identity("n4", r.members[2]))
			r.always(adds("lan", member("n3"), history.Down))
			r.settle()
		}},
		{name: "announced with an unknown outcome, and listed without a name", rules: raft, nodes: 3, play: func(r *run) {
			r.change(history.Add, "n4", history.Member{Name: "n4", Addr: "10.0.0.4"}, history.Unknown)
			r.always(adds("", history.Member{ID: "fresh", Addr: "10.0.0.4"}, history.Alive))
			r.settle()
		}},
		{name: "a client agent is not in Raft", rules: gossip, nodes: 3, play: func(r *run) {
			id := identity("n4", member("n4"))
			id.Kind = "client"
			r.joinAs(id, member("n4"))
			r.settle()
		}},
	})
}

func TestViewsAgree(t *testing.T) {
	doubtful := func(r *run) { r.change(history.Remove, "n4", member("n4"), history.Unknown) }
	lost := func(r *run) { r.kill("n4"); r.change(history.Doubt, "n4", member("n4"), history.OK) }
	verify(t, []scenario{
		{name: "an unknown removal that never settles", rules: raft, nodes: 4,
			play:  func(r *run) { doubtful(r); r.always(omits("", "n4"), "n2"); r.settle() },
			leads: "views-agree/members-differ", summary: "n2 still does not list n4 in raft 36 s after the heal; the other two list it alive"},
		{name: "an unknown removal that did not happen", rules: raft, nodes: 4, play: func(r *run) { doubtful(r); r.settle() }},
		{name: "an unknown removal that the member never hears of", rules: raft, nodes: 4, play: func(r *run) {
			doubtful(r)
			r.always(omits("", "n4"), "n1", "n2", "n3")
			r.always(refuses("no leader"), "n4")
			r.settle()
		}},
		{name: "a lost node that stays in Raft, and is down or forgotten in gossip", rules: gossip, nodes: 4, play: func(r *run) {
			lost(r)
			r.always(status("lan", "n4", history.Down), "n1")
			r.always(status("lan", "n4", history.Left), "n2")
			r.always(omits("lan", "n4"), "n3")
			r.settle()
		}},
		{name: "a lost node that is down or forgotten in a ring", rules: ring, nodes: 4, play: func(r *run) {
			lost(r)
			r.always(status("", "n4", history.Down))
			r.always(omits("", "n4"), "n3")
			r.settle()
		}},
		{name: "a lost node that only some keep in Raft", rules: raft, nodes: 4,
			play: func(r *run) { lost(r); r.always(omits("", "n4"), "n3"); r.settle() }, leads: "views-agree/members-differ"},
		{name: "a late change that all make at once", rules: raft, nodes: 4,
			play: func(r *run) { lost(r); r.during(33*sec, forever, omits("", "n4")); r.sitOut() }, undecided: []string{"views-agree"}},
		{name: "a field that one node does not know", rules: raft, nodes: 3,
			play: func(r *run) { r.always(alters("", "n2", func(m *history.Member) { m.Name = "" }), "n1"); r.settle() }},
	})
}

func TestLayersAgree(t *testing.T) {
	unsure := func(r *run) { r.change(history.Remove, "n3", member("n3"), history.Unknown) }
	verify(t, []scenario{
		{name: "in gossip and not in Raft", rules: gossip, nodes: 3,
			play:  func(r *run) { unsure(r); r.always(omits("raft", "n3")); r.settle() },
			leads: "layers-agree/members-differ", summary: "n1 still has n3 as a member in lan but not in raft 155 s after the heal"},
		{name: "Raft catches up", rules: gossip, nodes: 3,
			play: func(r *run) { unsure(r); r.during(0, 60*sec, omits("raft", "n3")); r.settle() }},
	})
}

func TestEveryNodeServes(t *testing.T) {
	const lookup = "Raft leader not found in server lookup mapping"
	verify(t, []scenario{
		{name: "followers cannot forward", rules: gossip, nodes: 3,
			play:  func(r *run) { r.always(refuses(lookup), "n2", "n3"); r.settle() },
			leads: "every-node-serves/stopped-serving", summary: `n2 and n3 cannot serve a request 155 s after the heal: "` + lookup + `"`},
		{name: "a joiner hangs", rules: ring, nodes: 2, play: func(r *run) {
			r.always(refuses("not ready"), "n3")
			r.always(status("", "n3", history.Joining))
			r.join("n3")
			r.settle()
		}, leads: "every-node-serves/never-served", symptoms: []string{"no-stuck-member"},
			summary: `n3 has yet to serve a request 155 s after the heal: "not ready"`},
		{name: "the cluster never forms", rules: raft, play: func(r *run) {
			r.always(refuses("refused"))
			r.always(noAnswer)
			r.join("n1")
			r.join("n2")
			r.settle()
		}, leads: "every-node-serves/never-served",
			undecided: []string{"unique-identity", "no-resurrection", "no-stuck-member", "roster", "views-agree"}},
		{name: "a member in doubt that all list", rules: raft, nodes: 3, play: func(r *run) {
			r.change(history.Remove, "n3", member("n3"), history.Unknown)
			r.always(refuses("no leader"), "n3")
			r.settle()
		}, leads: "every-node-serves/stopped-serving"},
		{name: "errors that clear", rules: gossip, nodes: 3, play: func(r *run) { r.during(0, 30*sec, refuses(lookup)); r.settle() }},
		{name: "one late failure", rules: raft, nodes: 3,
			play: func(r *run) { r.during(33*sec, 34*sec, refuses("timed out"), "n2"); r.sitOut() }, undecided: []string{"every-node-serves"}},
		{name: "failures that keep coming", rules: raft, nodes: 3, play: func(r *run) {
			for at := 2 * sec; at < 40*sec; at += 4 * sec {
				r.during(at, at+sec, refuses("timed out"), "n2")
			}
			r.settle()
		}, leads: "every-node-serves/stopped-serving"},
		{name: "requests that hang past the end of the window", rules: raft, nodes: 3, play: func(r *run) {
			r.always(func(e *history.Event) {
				if e.Serve != nil {
					e.Serve.Began, e.Serve.Error = r.now-7*sec, "timed out"
				}
			}, "n2")
			r.settle()
		}, leads: "every-node-serves/stopped-serving"},
		{name: "a removed member that starts again and serves", rules: raft, nodes: 4, play: func(r *run) {
			r.remove("n4")
			r.restart("n4")
			r.settle()
		}, leads: "no-resurrection/removed-member-serves"},
		{name: "a removed member that serves on, not having heard", rules: raft, nodes: 4, play: func(r *run) {
			r.change(history.Remove, "n4", member("n4"), history.OK)
			r.unlist("n4")
			r.wait(10 * sec)
			r.kill("n4")
			r.settle()
		}},
		{name: "a removed member that was brought back", rules: raft, nodes: 4, play: func(r *run) {
			r.remove("n4")
			r.restart("n4")
			r.always(refuses("removed"), "n4")
			r.always(adds("", member("n4"), history.Alive), "n4")
			r.settle()
		}},
	})
}

func TestSingleLeader(t *testing.T) {
	churn := func(r *run, each func(at time.Duration)) {
		for at := 2 * sec; at < 40*sec; at += 8 * sec {
			r.during(at, at+4*sec, follows("id-n2", 0))
			each(at)
			each(at + 4*sec)
		}
		r.settle()
	}
	verify(t, []scenario{
		{name: "two leaders in a term", rules: raft, nodes: 3,
			play:  func(r *run) { r.during(0, 4*sec, follows("id-n2", 2), "n2"); r.wait(5 * sec); r.settle() },
			leads: "single-leader/two-leaders", summary: "n1 and n2 both claim to lead raft in term 2"},
		{name: "a deposed leader that does not know it", rules: raft, nodes: 3, play: func(r *run) {
			r.leader, r.term = "id-n2", 3
			r.during(0, 20*sec, follows("id-n1", 2), "n1")
			r.wait(20 * sec)
			r.settle()
		}},
		{name: "a term that goes back", rules: raft, nodes: 3, play: func(r *run) { r.term = 1; r.settle() },
			leads: "single-leader/term-goes-back", summary: "raft settled under n1 in term 1, although n1 had led it in term 2"},
		{name: "a term that a recovered cluster has again", rules: raft, nodes: 3, play: func(r *run) {
			r.term = 3
			r.wait(5 * sec)
			r.step(history.Step{Verb: "rewind", Outcome: history.OK, Rewind: &history.Rewind{}})
			r.leader, r.term = "id-n2", 2
			r.settle()
		}},
		{name: "a term that goes back after an operator error", rules: raft, nodes: 3, play: func(r *run) {
			r.step(history.Step{Verb: "wipe", Outcome: history.OK, OperatorError: "the data was wiped"})
			r.term = 1
			r.settle()
		}},
		{name: "leader and term read apart", rules: raft, nodes: 3, play: func(r *run) {
			r.leader, r.term = "id-n2", 3
			r.during(0, 2*sec, follows("id-n1", 3), "n1")
			r.during(0, 5*sec, follows("id-n1", 3), "n3")
			r.wait(5 * sec)
			r.settle()
		}},
		{name: "churn in a calm cluster", rules: raft, nodes: 3,
			play: func(r *run) { churn(r, func(time.Duration) {}) }, leads: "single-leader/leader-churn"},
		{name: "churn during stalls", rules: raft, nodes: 3,
			play: func(r *run) { churn(r, func(at time.Duration) { r.stall(at-sec, sec/2) }) }, undecided: []string{"single-leader"}},
		{name: "one election after the heal", rules: raft, nodes: 3,
			play: func(r *run) { r.during(4*sec, forever, follows("id-n2", 3)); r.settle() }},
		{name: "a node that knows no leader", rules: raft, nodes: 3,
			play: func(r *run) { r.always(follows("", 0), "n3"); r.settle() }, leads: "single-leader/no-leader"},
		{name: "a node that follows another", rules: raft, nodes: 3,
			play:  func(r *run) { r.always(follows("id-n2", 0), "n3"); r.settle() },
			leads: "single-leader/leaders-differ", summary: "n3 follows n2 36 s after the heal; n1 and n2 follow n1"},
	})
}

func TestStalls(t *testing.T) {
	leaving := status("lan", "n1", history.Leaving)
	both, symptom := []string{"no-stuck-member", "views-agree"}, []string{"views-agree"}
	verify(t, []scenario{
		{name: "a short early stall explains nothing", rules: gossip, nodes: 3,
			play:  func(r *run) { r.always(leaving, "n3"); r.stall(sec, 300*time.Millisecond); r.settle() },
			leads: "no-stuck-member/stuck-leaving", symptoms: symptom},
		{name: "nor do later ones that cost a few views", rules: gossip, nodes: 3, play: func(r *run) {
			r.always(leaving, "n3")
			for at := 20 * sec; at < 155*sec; at += 30 * sec {
				r.stall(at, 2*sec)
				r.during(at, at+2*sec, noAnswer)
			}
			r.settle()
		}, leads: "no-stuck-member/stuck-leaving", symptoms: symptom},
		{name: "stalls that took more time than is overdue", rules: gossip, nodes: 3,
			play: func(r *run) { r.always(leaving, "n3"); r.stall(60*sec, 40*sec); r.settle() }, undecided: both},
		{name: "trouble that begins with a stall", rules: gossip, nodes: 3,
			play: func(r *run) { r.stall(130*sec, 3*sec); r.during(131*sec, forever, leaving, "n3"); r.sitOut() }, undecided: both},
		{name: "a stall shorter than the system's patience", rules: gossip, nodes: 3,
			play:  func(r *run) { r.stall(130*sec, sec/10); r.during(131*sec, forever, leaving, "n3"); r.sitOut() },
			leads: "no-stuck-member/stuck-leaving", symptoms: symptom},
		{name: "a stall that delayed the recovery", rules: gossip, nodes: 3,
			play: func(r *run) { r.stall(110*sec, 2*sec); r.during(0, 130*sec, leaving, "n3"); r.settle() }, undecided: both},
		{name: "the same delay with no stall", rules: gossip, nodes: 3,
			play:  func(r *run) { r.during(0, 130*sec, leaving, "n3"); r.settle() },
			leads: "no-stuck-member/stuck-leaving", symptoms: symptom},
	})
}

func TestNoEmptyPass(t *testing.T) {
	viewed := []string{"single-leader", "no-stuck-member", "roster", "views-agree"}
	eventual := append([]string{"every-node-serves"}, viewed...)
	verify(t, []scenario{
		{name: "no heal", rules: raft, nodes: 3, play: func(r *run) { r.wait(60 * sec) }, undecided: eventual},
		{name: "no final phase", rules: raft, nodes: 3,
			play: func(r *run) { r.always(omits("", "n3")); r.heal(); r.wait(60 * sec) }, undecided: eventual},
		{name: "a window cut short", rules: raft, nodes: 3, play: func(r *run) { r.heal(); r.wait(4 * sec); r.final() }, undecided: eventual},
		{name: "a problem that had time left", rules: raft, nodes: 3,
			play: func(r *run) { r.during(9*sec, forever, omits("", "n3")); r.heal(); r.wait(10 * sec); r.final() }, undecided: []string{"roster", "views-agree"}},
		{name: "one node gives no views", rules: raft, nodes: 3, play: func(r *run) { r.always(noAnswer, "n2"); r.settle() }, undecided: viewed},
		{name: "the observer stops", rules: raft, nodes: 3,
			play: func(r *run) { r.during(3*sec, forever, unobserved); r.settle() }, undecided: eventual},
		{name: "a member that the heal left down", rules: raft, nodes: 3, play: func(r *run) { r.kill("n3"); r.settle() }, undecided: eventual},
		{name: "a member out of memory", rules: raft, nodes: 3,
			play: func(r *run) { r.exit(history.Exit{Node: "n3", OutOfMemory: true}); r.settle() }, undecided: eventual},
		{name: "views after the window do not count", rules: raft, nodes: 3,
			play: func(r *run) { r.settle(); r.always(omits("", "n3")); r.wait(60 * sec) }},
	})
}
