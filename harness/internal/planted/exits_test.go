package planted_test

import (
	"strings"

	"github.com/sunder-harness/sunder/history"
)

const (
	stopping = "workload: none\nsteps: [{stop: n3, for: 300ms}]\n"
	filling  = "workload: none\nsteps: [{disk-full: {nodes: n3, size: 2MiB}, for: 3s}]\n"
	damaging = "workload: none\nsteps: [{flip-bits: n3}, {wait: 1500ms}, {kill: n3, for: 300ms}, {wait: 1s}]\n"

	goStack    = "\n\ngoroutine 1 [running]:\nexample.com/kv/wal.(*Log).Sync(0xc000010000)\n\t/src/wal/log.go:10 +0x1\n"
	nilPointer = "panic: runtime error: invalid memory address or nil pointer dereference" + goStack
	badIndex   = "panic: runtime error: index out of range [7] with length 3" + goStack
	noSpace    = "panic: cannot sync: no space left on device" + goStack
	badSum     = "2026-01-02T10:11:12Z FATAL checksum mismatch in log\n"
)

// onBoot holds for one process of n3, once the faults have begun.
func onBoot(n int) condition {
	return via("n3").and(since(history.PhaseFaults), func(_ *hub, r request) bool { return r.via.Boot == n })
}

// whenFull holds for n3's first process, once its disk has surely been filled.
func whenFull(h *hub, r request) bool {
	if !onBoot(1).and(is("serve"))(h, r) {
		return false
	}
	h.counts["full"]++
	return h.counts["full"] > 5
}

var exitDefects = []planted{
	{"a panic on SIGTERM", stopping, is("stop").exits("panic: close of closed channel"+goStack, 2),
		"no-unplanned-exit/panic/close-of-closed-channel@wal.log.sync", `"panic: close of closed channel"`},
	{"a Python exception on SIGTERM", stopping,
		is("stop").exits("Traceback (most recent call last):\n  File \"/srv/node.py\", line 3, in stop\n    log.close()\nAttributeError: no log\n", 1),
		"no-unplanned-exit/panic/attributeerror-no-log@node.stop", "AttributeError: no log"},
	{"a null pointer in a JVM's shutdown hook", stopping,
		is("stop").exits("Exception in thread \"Thread-3\" java.lang.NullPointerException\n\tat org.example.Store.drain(Store.java:41)\n", 143),
		"no-unplanned-exit/panic/java-lang-nullpointerexception@store.drain", "NullPointerException"},
	{"a segmentation fault on SIGTERM", stopping, is("stop").exits("", 139), "no-unplanned-exit/exit", "status 139"},
	{"no defect: a status of 1 on SIGTERM", stopping, is("stop").exits("interrupted\n", 1), "pass", "SIGTERM"},

	{"a nil pointer on a full disk", filling, condition(whenFull).exits(nilPointer, 2), "no-unplanned-exit/panic", "nil pointer"},
	{"a JVM's null pointer on a full disk", filling,
		condition(whenFull).exits("Exception in thread \"main\" java.lang.NullPointerException\n\tat org.example.Log.sync(Log.java:1)\n", 1),
		"no-unplanned-exit/panic/java-lang-nullpointerexception@log.sync", "NullPointerException"},
	{"no defect: a refusal on a full disk", filling, condition(whenFull).exits(noSpace, 2), "pass", "its disk was full"},

	{"an index out of range after damage", damaging, onBoot(2).and(is("start")).exits(badIndex, 2), "no-unplanned-exit/panic", "index out of range"},
	{"a Rust panic after damage", damaging,
		onBoot(2).and(is("start")).exits("thread 'main' panicked at src/log.rs:1:1:\ncalled `Option::unwrap()` on a `None` value\n", 101),
		"no-unplanned-exit/panic", "on a `None` value"},
	{"no defect: a refusal after damage", "workload: none\nsteps: [{flip-bits: n3}, {wait: 1s}]\n", onBoot(2).and(is("start")).exits(badSum, 1), "pass", "its data was damaged"},
	{"an exit in a later boot than the damaged one", damaging, onBoot(3).and(is("serve")).exits(badSum, 1),
		"no-unplanned-exit/exit/checksum-mismatch-in-log", `"checksum mismatch in log"`},

	{"a race in a removed node that starts again", "workload: none\nsteps: [{remove: n3}, {start: n3}, {wait: 1s}]\n",
		onBoot(2).and(is("start")).exits("fatal error: concurrent map writes"+goStack, 2), "no-unplanned-exit/panic", "concurrent map writes"},
	{"a failed assertion, after the heal", idle, via("n2").and(healed, is("serve")).exits("db: raft.cc:9: void step(): Assertion `term > 0' failed.\n", 134),
		"no-unplanned-exit/panic/assertion-term-failed@raft.cc every-node-serves/not-running", "Assertion `term > 0' failed"},
	{"a worker crashes, and its server lives", idle, onBoot(1).and(is("serve"), once).exits("LOG:  server process (PID 71) was terminated by signal 11: Segmentation fault\n", survives),
		"no-unplanned-exit/panic", "though its server did not exit"},
	{"no defect: a panic that is recovered", idle, onBoot(1).and(is("serve"), once).exits("http: panic serving 192.0.2.1:1: runtime error: index out of range"+goStack, survives), "pass", ""},
	{"a silent exit", idle, via("n2").and(healed, is("serve")).exits("", 0), "no-unplanned-exit/exit", "exited with status 0"},
	{"two different panics", idle, healed.and(is("serve"), via("n2", "n3")).instead(func(_ *hub, r request) response {
		r.via.exit(lastWords{map[string]string{"n2": nilPointer, "n3": badIndex}[r.via.Node], 2})
		return response{}
	}), "no-unplanned-exit/panic/runtime-error-invalid-memory-address-or-nil-pointer-dereference@wal.log.sync " +
		"no-unplanned-exit/panic/runtime-error-index-out-of-range-with-length@wal.log.sync", ""},
}

const writing = "workload: set\nsteps: [{wait: 1s}]\n"

var (
	newcomer  = via("n4")
	afterJoin = condition(func(h *hub, _ request) bool { return len(h.members) > 3 })
	// startupFailed has its cause far from its end.
	startupFailed = "ERROR 2026-01-02 10:11:12,345 Startup failed: too few replicas\n" + strings.Repeat("INFO  shutting down\n", 30)
)

var joinDefects = []planted{
	{"the newcomer gives up", idle, newcomer.and(is("start")).exits(startupFailed, 1), "can-join/join-failed/startup-failed-too-few-replicas", "Startup failed: too few replicas"},
	{"the newcomer crashes as it gives up", idle, newcomer.and(is("start")).exits(startupFailed+"db: a.cc:1: f(): Assertion `up' failed.\n", 134),
		"can-join/join-failed no-unplanned-exit/panic", "could not join"},
	{"the newcomer never serves", idle, newcomer.and(is("serve")).fails("too many requests"), "can-join/admitted-not-serving/too-many-requests", ""},
	{"the newcomer founds its own cluster", idle, newcomer.and(is("view")).alters(func(_ *hub, r request, answer *response) {
		answer.View.Members = []history.Member{r.via.member()}
	}), "can-join/after-join-member-missing", "n4 still does not list"},
	{"the old members do not list the newcomer", idle, newcomer.not().and(is("view")).omits("n4"), "can-join/after-join-member-missing", "do not list n4"},
	{"the join stops the others", idle, afterJoin.and(newcomer.not(), is("serve")).fails("no leader"), "can-join/after-join-stopped-serving", "n1, n2 and n3 cannot serve"},
	{"the join erases the data", writing, newcomer.and(is("start")).alters(func(h *hub, _ request, _ *response) { clear(h.sets) }), "set/missing-element", ""},
	{"the join empties one old node", writing, afterJoin.and(via("n3"), is("elements")).ignored(), "set/missing-element", "through n3"},
	{"the join erases one register", registers, newcomer.and(is("start")).alters(func(h *hub, _ request, _ *response) { delete(h.registers, "k1") }), "linearizability", ""},
	{"the join resets the fencing tokens", locks, newcomer.and(is("start")).alters(func(h *hub, _ request, _ *response) { h.revision = 1 }), "lock/token-order", ""},
	{"the join rolls the lists back", lists, newcomer.and(is("start")).alters(func(h *hub, _ request, _ *response) {
		for key, list := range h.sets {
			h.sets[key] = list[:len(list)-1]
		}
	}), "isolation", ""},
	{"no write succeeds after the join", writing, is("add").and(afterJoin).fails("not enough replicas"), "clients-recover/stopped-working/not-enough-replicas", "after the join"},
	{"the newcomer takes no writes", writing, is("add").and(newcomer).fails("read-only"), "clients-recover/never-worked/read-only", "cannot add through n4"},
	{"the newcomer has no data", writing, newcomer.and(is("elements")).ignored(), "set/missing-element", "through n4"},
	{"the newcomer cannot read", writing, newcomer.and(is("elements")).fails("no such table"), "clients-recover/never-worked/no-such-table", "through n4"},
	{"the newcomer's watches are silent", watches, newcomer.and(is("next")).ignored(), "watch/silent", "on n4"},
	{"the newcomer's replica differs", idle, newcomer.and(is("digest")).alters(func(_ *hub, _ request, answer *response) { answer.Value = "hash 0" }),
		"replicas-agree/diverged", "n4 has hash 0"},
}
