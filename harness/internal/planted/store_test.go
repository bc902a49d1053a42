package planted_test

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// With this seed, mixed compacts from its first turns, and watch asks for progress.
const (
	watches     = "workload: watch\nsteps: [{wait: 2s}, {kill: n3, for: 300ms}]\n"
	busyWatches = "workload: watch\nrate: 600\nsteps: [{wait: 4s}]\n"
	mixed       = "workload: mixed\nrate: 300\nsteps: [{wait: 4s}]\n"
)

func delivers(spoil func(h *hub, edits []history.Edit) []history.Edit) defect {
	return is("next").alters(func(h *hub, _ request, answer *response) {
		if len(answer.Edits) > 0 {
			answer.Edits = spoil(h, answer.Edits)
		}
	})
}

func drops(test func(history.Edit) bool) defect {
	return delivers(func(h *hub, edits []history.Edit) []history.Edit {
		return slices.DeleteFunc(edits, func(e history.Edit) bool { return !h.since(history.PhaseHeal) && test(e) })
	})
}

// alone holds for a request of one part, which does f at the latest revision.
func alone(f history.Func) condition {
	return func(_ *hub, r request) bool { return len(r.Parts) == 1 && r.Parts[0].F == f && r.Parts[0].At == 0 }
}

func inThePast(_ *hub, r request) bool { return len(r.Parts) == 1 && r.Parts[0].At > 0 }

// readsAt answers a lone read with the value of another revision.
func readsAt(revision func(h *hub, r request) int64) func(*hub, request, *response) {
	return func(h *hub, r request, answer *response) {
		if e := h.at(r.Parts[0].Key, revision(h, r)); e.Value != "" && !answer.Compacted {
			answer.Answer.Parts[0].Value, answer.Answer.Parts[0].Written = e.Value, e.Revision
		}
	}
}

// recentEdits is more than a watch is behind when it starts in the past.
const recentEdits = 120

// uncompacted refuses compactions until the heal, for a defect that one would excuse.
func uncompacted(d defect) defect {
	return func(h *hub, r request) response {
		if r.F == "compact" && !h.since(history.PhaseHeal) {
			return response{Error: "not yet"}
		}
		return d(h, r)
	}
}

func compacted(*hub, request) response { return response{Compacted: true} }

var storeDefects = []planted{
	{"a watch skips puts", watches, drops(func(e history.Edit) bool { return e.Value != "" && e.Revision%10 == 0 }), "watch/missing-put", ""},
	{"a watch skips deletes", watches, drops(func(e history.Edit) bool { return e.Value == "" }), "watch/missing-delete", ""},
	{"a watch delivers part of a transaction", mixed, delivers(func(_ *hub, edits []history.Edit) []history.Edit {
		return slices.CompactFunc(edits, func(a, b history.Edit) bool { return a.Revision == b.Revision })
	}), "watch/missing-put", ""},
	{"a watch repeats itself", watches, delivers(func(_ *hub, edits []history.Edit) []history.Edit { return append(edits, edits[0]) }), "watch/rewind", ""},
	{"a watch starts too early", watches, is("watch").instead(func(h *hub, r request) response {
		r.Number = max(0, r.Number-3)
		return h.serve(r)
	}), "watch/before-start", ""},
	{"a watch invents a delete", watches, delivers(func(_ *hub, edits []history.Edit) []history.Edit {
		return append(edits, history.Edit{Revision: 1 << 30, Key: edits[0].Key + "x"})
	}), "watch/unexpected-delete", ""},
	{"a watch invents a value", watches, delivers(func(_ *hub, edits []history.Edit) []history.Edit {
		edits[0].Value = "invented"
		return edits
	}), "watch/unwritten-value", ""},
	{"a watch leaks a key outside its prefix", watches, delivers(func(_ *hub, edits []history.Edit) []history.Edit {
		return append(edits, history.Edit{Revision: edits[len(edits)-1].Revision, Key: "private/key", Value: "secret"})
	}), "watch/unwritten-value", "private/key"},
	{"progress runs ahead of the events", watches, is("next").alters(func(h *hub, _ request, answer *response) {
		if answer.Progress > 0 {
			answer.Progress = h.revision
		}
	}), "watch/early-progress", "had all events up to"},
	{"no defect: progress lags behind the events", watches, is("next").alters(func(_ *hub, _ request, answer *response) { answer.Progress /= 2 }), "pass", ""},
	{"a watch from the future starts now", busyWatches, is("watch").instead(func(h *hub, r request) response {
		r.Number = min(r.Number, h.revision+1)
		return h.serve(r)
	}), "watch/before-start", ""},
	{"a slow reader loses its backlog", busyWatches, uncompacted(delivers(func(_ *hub, edits []history.Edit) []history.Edit {
		return edits[max(0, len(edits)-recentEdits):]
	})), "watch/missing-put", ""},
	{"old watches fall silent", watches, is("next").and(func(h *hub, r request) bool { return r.Number < 6 && h.revision > 30 }).ignored(), "watch/silent", "had not delivered"},
	{"the closing watches are silent", watches, is("next").and(closing).ignored(), "watch/silent", ""},
	{"the closing watches never open", watches, is("watch").and(closing).fails("too many watches"), "clients-recover/stopped-working", "cannot watch"},
	{"the closing watches break", watches, is("next").and(closing).fails("stream reset"), "inconclusive", "no closing watch"},
	{"a watch is ended as compacted for no reason", watches, uncompacted(is("next").and(every(10), healed.not()).instead(compacted)), "watch/not-compacted", ""},

	{"the past is always said to be compacted", mixed, condition(inThePast).instead(compacted), "linearizability/not-compacted", ""},
	{"the oldest revision is said to be compacted", mixed, condition(inThePast).and(func(h *hub, r request) bool { return r.Parts[0].At == h.compacted }).instead(compacted),
		"linearizability/not-compacted", ""},
	{"no compaction succeeds", mixed, is("compact").fails("not supported here"), noPass, "compact"},
	{"a node answers from an old revision", mixed, alone(history.Read).alters(func(h *hub, _ request, answer *response) {
		answer.Answer.Revision = max(1, h.revision-20)
	}), "linearizability/stale-revision", ""},
	{"a read returns an overwritten value", mixed, alone(history.Read).alters(readsAt(func(h *hub, _ request) int64 { return h.revision - 20 })), "linearizability/stale-read", ""},
	{"deleted keys return", mixed, alone(history.Read).alters(readsAt(func(h *hub, r request) int64 {
		if last := h.at(r.Parts[0].Key, h.revision); last.Value == "" {
			return last.Revision - 1
		}
		return h.revision
	})), "linearizability/stale-read", "the delete of"},
	{"a read of the past returns the present", mixed, condition(inThePast).alters(readsAt(func(h *hub, _ request) int64 { return h.revision })), "linearizability/future-read", ""},
	{"a read finds nothing", mixed, alone(history.Read).alters(func(_ *hub, r request, answer *response) { answer.Answer.Parts = r.Parts }), "linearizability/lost-write", ""},
	{"a transaction is refused although its check holds", mixed, is("apply").instead(func(h *hub, r request) response {
		if check := r.Parts[0]; check.F == history.Check {
			answer := h.serve(request{F: r.F, Parts: r.Parts[:1], via: r.via})
			answer.Answer.Parts, answer.Answer.Refused, answer.Answer.Found = r.Parts, true, h.at(check.Key, h.revision).Value
			return answer
		}
		return h.serve(r)
	}), "linearizability/wrong-refusal", ""},
	{"two writes get one revision", mixed, alone(history.Write).and(every(5)).alters(func(_ *hub, _ request, answer *response) { answer.Answer.Revision-- }),
		"linearizability/revision-conflict", ""},
	{"a refused put is applied", watches, alone(history.Write).and(every(5), healed.not()).alters(func(_ *hub, _ request, answer *response) { answer.Error = "no leader" }),
		"watch/refused-write", ""},
}
