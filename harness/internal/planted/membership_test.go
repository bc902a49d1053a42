package planted_test

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

const (
	idle    = "workload: none\nsteps: [{pause: n3, for: 300ms}]\n"
	removal = "workload: none\nsteps: [{remove: n3}, {wait: 1s}]\n"
	loss    = "workload: none\nsteps: [{lose: n3}]\n"
	cloning = "workload: none\nsteps: [{clone: {of: n1, what: id}}, {wait: 1s}]\n"
)

var healed = since(history.PhaseHeal)

func admitsClones(h *hub, r request) response {
	answer := h.serve(r)
	r.via.admitted = true
	return answer
}

func names(leader func(h *hub, r request) string) func(*hub, request, *response) {
	return func(h *hub, r request, answer *response) { answer.View.Leader = leader(h, r) }
}

func listsRemoved(h *hub, _ request, answer *response) {
	answer.View.Members = append(answer.View.Members, h.removed...)
}

var membershipDefects = []planted{
	{"a clone is admitted", cloning, admitsClones, "unique-identity/shared-id", "share the ID"},
	{"a namesake is admitted", "workload: none\nsteps: [{start: {nodes: new, name: n1}}, {wait: 1s}]\n",
		is("start").alters(func(h *hub, r request, _ *response) {
			if !r.via.admitted {
				r.via.admitted, h.members = true, append(h.members, r.via.member())
			}
		}), "unique-identity/shared-name", "share the name n1"},
	{"a removed member returns", removal, in(raft).and(healed).alters(listsRemoved), "no-resurrection/removed-member-returns", "n3"},
	{"a removed node starts again and serves", "workload: none\nsteps: [{remove: n3}, {start: n3}, {wait: 3s}]\n",
		via("n3").and(restarted, is("serve")).ignored(), "no-resurrection/removed-member-serves", "n3 was started again"},
	{"a removal is acknowledged and not done", removal, is("remove").ignored(), "roster/not-removed", ""},

	{"a removal that must succeed is refused", "workload: none\nsteps: [{remove: n3, must: succeed}]\n", is("remove").and(healed.not()).fails("unhealthy cluster"),
		"must-succeed/remove-failed/unhealthy-cluster", "unhealthy cluster"},

	{"a node stops serving", idle, is("serve").and(via("n2"), healed).fails("rpc error: no route to the leader"),
		"every-node-serves/stopped-serving/no-route-to-the-leader", "n2 cannot serve"},
	{"a node never serves", idle, is("serve").and(via("n2")).fails("not ready"), "every-node-serves/never-served", "the cluster never formed"},
	{"no node gives a view", idle, is("view").fails("404 not found"), "inconclusive", "the cluster never formed"},

	{"two leaders in a term, called by name", idle,
		in(raft).and(via("n1", "n2"), since(history.PhaseFaults)).alters(names(func(_ *hub, r request) string { return r.via.Name })),
		"single-leader/two-leaders", "both claim to lead"},
	{"all follow a ghost", idle, in(raft).and(healed).alters(names(func(*hub, request) string { return "n99" })), "single-leader/leader-not-member", "follow n99"},
	{"all follow a removed member", removal, in(raft).and(healed).alters(names(func(h *hub, _ request) string { return h.removed[0].ID })),
		"single-leader/leader-not-member", "follow n3"},
	{"all follow a lost member", loss, in(raft).and(healed).alters(names(func(*hub, request) string { return "n3" })), "single-leader/leader-not-member", "follow n3"},
	{"no leader, ever", idle, in(raft).alters(names(func(*hub, request) string { return "" })), "single-leader/no-leader", "no leader"},
	{"one node follows another leader", idle, in(raft).and(healed).alters(names(func(_ *hub, r request) string {
		return map[string]string{"n3": "n2", "n2": "n1", "n1": "n1", "n4": "n1"}[r.via.Node]
	})), "single-leader/leaders-differ", "n3 follows n2"},
	{"the leader keeps changing", idle, is("serve").and(healed, every(9)).alters(func(h *hub, _ request, _ *response) {
		next := slices.IndexFunc(h.members, withID(h.leader)) + 1
		h.leader, h.term = h.members[next%len(h.members)].ID, h.term+1
	}), "single-leader/leader-churn", "leadership is still changing"},
	{"the term keeps climbing", idle, is("serve").and(healed).alters(func(h *hub, _ request, _ *response) { h.term++ }), "single-leader/term-climbs", "the term is still changing"},
	{"one node's term goes up and down", idle, in(raft).and(healed, via("n3")).alters(func(_ *hub, _ request, answer *response) {
		answer.View.Term += uint64(time.Now().Unix() % 2)
	}), "single-leader", "term"},
	{"a restart of all nodes forgets the term", "workload: none\nsteps: [{kill: leader, for: 1s}, {wait: 2s}, {kill: all, for: 300ms}]\n",
		// n1 led term 1 before. Another node would be a second leader in that term, which is another finding.
		is("start").and(via("n1"), func(_ *hub, r request) bool { return r.via.Boot == 3 }).alters(func(h *hub, r request, _ *response) { h.leader, h.term = r.via.ID, 1 }),
		"single-leader/term-goes-back", "in term 1"},
	{"a restarted node stays in an old term", "workload: none\nsteps: [{kill: leader, for: 1s}]\n",
		in(raft).and(restarted).alters(func(_ *hub, _ request, answer *response) { answer.View.Term = 1 }), "single-leader/terms-differ", "is still in term 1"},

	{"a member is stuck leaving", idle, in(gossip).and(via("n1"), healed).lists("n3", func(m *history.Member) { m.Status = history.Leaving }),
		"no-stuck-member/stuck-leaving/gossip views-agree/status-differs", "n1 still lists n3 as leaving"},
	{"a member is stuck joining", idle, in(gossip).and(healed).lists("n3", func(m *history.Member) { m.Status = history.Joining }), "no-stuck-member/stuck-joining", ""},
	{"a voter has lost its vote", idle, in(raft).and(via("n2"), healed).lists("n3", func(m *history.Member) { m.Role = history.Learner }),
		"no-stuck-member/stuck-learner roster/wrong-role views-agree/role-differs", ""},
	{"a member is missing from one layer", idle, in(gossip).and(via("n1"), healed).omits("n3"),
		"roster/member-missing/gossip views-agree/members-differ layers-agree/members-differ", "n1 still does not list n3 in gossip"},
	{"a running member is listed as down", idle, in(gossip).and(healed).lists("n3", func(m *history.Member) { m.Status = history.Down }), "roster/listed-down", ""},
	{"a member flaps", idle, in(gossip).and(healed, via("n1"), func(h *hub, _ request) bool {
		h.counts["polls"]++
		return h.counts["polls"]%3 == 0
	}).lists("n3", func(m *history.Member) { m.Status = history.Down }), "roster/listed-down", ""},
	{"a lost member is listed as alive", loss, in(gossip).alters(func(h *hub, _ request, answer *response) {
		answer.View.Members = slices.Concat(h.members, h.removed)
	}), "roster/not-removed", ""},
	{"a member is listed twice", idle, in(raft).and(healed).alters(func(_ *hub, _ request, answer *response) {
		answer.View.Members = append(answer.View.Members, answer.View.Members[0])
	}), "roster/listed-twice", ""},
	{"a stranger is listed", idle, in(raft).and(healed).alters(func(_ *hub, _ request, answer *response) {
		answer.View.Members = append(answer.View.Members, history.Member{ID: "5", Name: "stranger", Status: history.Alive})
	}), "roster/unknown-member", "no step added it"},
	{"a member has another name", idle, in(raft).and(via("n1"), healed).lists("n3", func(m *history.Member) { m.Name = "other" }),
		"roster/wrong-name views-agree/name-differs", ""},
	{"a member has another address", idle, in(raft).and(via("n1"), healed).lists("n3", func(m *history.Member) { m.Addr = "192.0.2.1" }),
		"roster/wrong-address views-agree/address-differs layers-agree/address-differs", ""},
	{"one replica differs", idle, is("digest").and(via("n2")).alters(func(_ *hub, _ request, answer *response) { answer.Value = "hash 0" }),
		"replicas-agree/diverged", "n2 has hash 0"},
	{"every digest is blank", idle, is("digest").ignored(), "inconclusive", "gave no digest: the answer was empty"},
	{"one replica gives no digest", idle, is("digest").and(via("n2")).fails("busy"), "inconclusive", "n2 gave no digest"},
}
