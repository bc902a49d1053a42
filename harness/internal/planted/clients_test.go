package planted_test

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	registers = "workload: register\nsteps: [{wait: 1s}, {kill: n3, for: 300ms}]\n"
	sets      = "workload: set\nsteps: [{wait: 1s}, {kill: n3, for: 300ms}]\n"
	locks     = "workload: lock\nsteps: [{wait: 3s}]\n"
	lists     = "workload: append\nsteps: [{wait: 2s}]\n"
	units     = "workload: units\nsteps: [{wait: 1s}]\n"
)

var closing = since(history.PhaseFinal)

func placed(id string) func(*hub, request, *response) {
	return func(_ *hub, _ request, answer *response) { answer.Value, answer.Refused = id, false }
}

func granted(h *hub, _ request, answer *response) {
	h.revision++
	answer.Number = h.revision
}

var clientDefects = []planted{
	{"all requests fail for good", registers, is("read", "write", "cas").and(healed).fails("internal error"),
		"clients-recover/stopped-working/internal-error", "through n1, n2"},
	{"writes fail for good", sets, is("add").and(healed).fails("database space exceeded"), "clients-recover/stopped-working", "cannot add"},
	{"writes fail soon after the heal", sets, is("add").and(since(history.PhaseSettle), func(h *hub, _ request) bool {
		h.counts["late"]++
		return h.counts["late"] > 10
	}).fails("database space exceeded"), "clients-recover/stopped-working", "cannot add"},
	{"one node fails its clients", registers, is("read", "write", "cas").and(via("n2")).fails("internal error"), "clients-recover/never-worked", "through n2,"},
	{"a node with no clients fails them", "concurrency: 1\n" + registers, is("write").and(via("n3")).fails("internal error"), "clients-recover/never-worked", "cannot write through n3"},
	{"a restarted node takes no writes", registers, is("write", "cas").and(restarted).fails("read-only"), "clients-recover/stopped-working", "through n3"},
	{"no read ever succeeds", registers, is("read").fails("internal error"), "clients-recover/never-worked", "cannot read"},
	{"no compare-and-set ever succeeds", registers, is("cas").fails("the comparison failed"), "clients-recover/never-worked", "cannot cas"},
	{"the final reads fail through two nodes", sets, is("elements").and(closing, via("n2", "n3")).fails("internal error"), "clients-recover/stopped-working", "through n2 and n3"},
	{"the final read of one key fails", registers, is("read").and(closing, func(_ *hub, r request) bool { return r.Key == "k2" }).fails("bad block"),
		"clients-recover/stopped-working", "cannot read"},
	{"one key takes no writes", registers, is("write", "cas").and(healed, func(_ *hub, r request) bool { return r.Key == "k2" }).fails("shard is read-only"),
		"clients-recover/stopped-working/shard-is-read-only", " k2 "},
	{"nine writes in ten fail for good", sets, is("add").and(healed, every(10).not()).fails("too many open files"), "clients-recover/stopped-working/too-many-open-files", "add"},
	{"only transactions that read succeed", lists, is("transact").and(healed, func(_ *hub, r request) bool {
		return slices.ContainsFunc(r.Ops, func(op workloads.ListOp) bool { return op.Append })
	}).fails("log is sealed"), "clients-recover/stopped-working/log-is-sealed", "cannot txn"},
	{"no lock is granted after the heal", locks, is("acquire").and(healed).ignored(), "clients-recover/stopped-working", "always turned down"},
	{"one lock is never freed", locks, is("acquire").and(healed, func(_ *hub, r request) bool { return r.Key == "l1" }).ignored(), "clients-recover/stopped-working", "cannot acquire l1"},
	{"leases never expire", "workload: lock\nsteps: [{wait: 1s}, {kill: all, for: 500ms}, {wait: 1s}, {kill: all, for: 500ms}]\n",
		is("lease").alters(func(h *hub, _ request, answer *response) { h.leases[answer.Value] = time.Now().Add(time.Hour) }),
		"clients-recover/stopped-working", "always turned down"},
	{"writes are applied and never answered", sets, is("add").and(restarted).alters(func(_ *hub, _ request, answer *response) { answer.withheld = true }),
		"clients-recover/stopped-working/context-deadline-exceeded", "through n3"},
	{"no defect: requests fail for a while after the heal", registers, is("write", "cas").and(since(history.PhaseSettle), func(h *hub, _ request) bool {
		h.counts["late"]++
		return h.counts["late"] < 25
	}).fails("electing"), "pass", ""},
	{"no defect: one write in ten fails", sets, is("add").and(every(10)).fails("conflict"), "pass", ""},
	{"an outage despite a quorum", "max-outage: 1s\nworkload: set\nsteps: [{wait: 4s}]\n", is("add").and(healed.not(), func(h *hub, _ request) bool {
		return h.counts["add"] > 20
	}).fails("busy"), "availability/write-outage", ""},

	{"a node reads old values", registers, is("read").and(via("n2"), healed).ignored(), "linearizability", "on n2"},
	{"a write is lost", registers, is("write").and(every(3)).ignored(), "linearizability", ""},
	{"a refused write is applied", registers, is("write").and(every(3)).alters(func(_ *hub, _ request, answer *response) { answer.Error = "no leader" }), "linearizability", ""},
	{"a compare-and-set is acknowledged and not done", registers, is("cas").and(every(2)).ignored(), "linearizability", ""},
	{"a compare-and-set wins on an old value", registers, is("cas").instead(func(h *hub, r request) response {
		r.F = "write"
		return h.serve(r)
	}), "linearizability", ""},
	{"a compare-and-set is refused although it matches", registers, is("cas").and(every(3)).instead(func(h *hub, r request) response {
		return response{Refused: true, Value: h.registers[r.Key]}
	}), "linearizability/wrong-refusal", "as it expected"},

	{"an add is lost", sets, is("add").and(every(50)).ignored(), "set/lost-element", ""},
	{"one node lacks an element", sets, is("elements").and(via("n2"), closing).alters(func(_ *hub, _ request, answer *response) {
		answer.Elements = answer.Elements[min(1, len(answer.Elements)):]
	}), "set/missing-element", "through n2"},
	{"a refused add is applied", sets, is("add").and(every(20)).alters(func(_ *hub, _ request, answer *response) { answer.Error = "no leader" }), "set/failed-add", ""},
	{"an add is applied twice", sets, is("add").and(every(20)).alters(func(h *hub, r request, _ *response) { h.serve(r) }), "set/duplicate-element", ""},
	{"an element is invented", sets, is("elements").alters(func(_ *hub, _ request, answer *response) { answer.Elements = append(answer.Elements, -1) }), "set/unexpected-element", ""},

	{"a held lock is granted again", locks, is("acquire").instead(func(h *hub, r request) response {
		delete(h.locks, r.Key)
		return h.serve(r)
	}), "lock/two-holders", ""},
	{"tokens go back", locks, is("acquire").and(every(5)).alters(func(_ *hub, _ request, answer *response) { answer.Number = min(answer.Number, 1) }), "lock/token-order", ""},
	{"writes are not fenced", locks, is("guarded").alters(granted), "lock/unfenced-write", ""},
	{"a release frees the lock and leaves the lease", locks, is("guarded").instead(func(h *hub, r request) response {
		was := h.leases[r.Lease]
		defer func() { h.leases[r.Lease] = was }()
		h.leases[r.Lease] = time.Now().Add(time.Hour)
		return h.serve(r)
	}), "lock/write-after-release", ""},

	{"an aborted transaction is applied", lists, is("transact").and(every(10)).alters(func(_ *hub, _ request, answer *response) { answer.Error = "aborted" }), "isolation", ""},
	{"a transaction loses its last append", lists, is("transact").and(every(5)).instead(func(h *hub, r request) response {
		if last := len(r.Ops) - 1; last > 0 && r.Ops[last].Append {
			r.Ops = r.Ops[:last]
		}
		return h.serve(r)
	}), "isolation", ""},
	{"a lone read misses the last append", lists, is("transact").alters(func(_ *hub, r request, answer *response) {
		if len(r.Ops) == 1 && len(answer.Lists) == 1 {
			answer.Lists[0] = answer.Lists[0][:max(0, len(answer.Lists[0])-1)]
		}
	}), "isolation", ""},

	{"a unit is lost", units, is("submit").ignored(), "placement/lost", ""},
	{"a unit is on no machine that exists", units, is("locate").alters(placed("0")), "placement/assigned-to-absent", ""},
	{"a unit is on a machine and its clone", "workload: units\nsteps: [{wait: 1s}, {clone: {of: n1, what: id}}, {wait: 1s}]\n", func(h *hub, r request) response {
		answer := admitsClones(h, r)
		if r.F == "locate" {
			answer.Value = h.process("n1").ID
		}
		return answer
	}, "placement/assigned-twice", ""},
}
