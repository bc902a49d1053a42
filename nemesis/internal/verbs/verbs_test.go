package verbs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// verbs holds steps, and how they are told once they have run on three nodes that n1 leads.
var verbs = [][2]string{
	{"{partition: n3, for: 1s}", "cut n3 from the rest"},
	{"{partition: {cut: leader, from: follower, direction: in, by: reset, ports: 7000}, for: 1s}",
		"cut what reaches n1 from n2, on port 7000, with resets"},
	{"{partition: {cut: n2, direction: out}}", "cut what goes from n2 to the rest"},
	{"{partition: {cut: n2, from: clients}, for: 1s}", "cut n2 from the clients"},
	{"{partition: {links: [n1 -> n2, n2 <-> n3]}, for: 1s}", "cut n1 -> n2, n2 <-> n3"},
	{"{partition: bridge, for: 1s}", "cut n1 from n3, with n2 as the bridge"},
	{"{delay: {nodes: n2, by: 100ms, jitter: 10ms}, for: 1s}", "delay the packets to and from n2 by 100ms ± 10ms"},
	{"{loss: {from: n1, share: 10%}, for: 1s}", "drop 10% of the packets from n1"},
	{"{duplicate: {to: n1, share: 5%, protocol: udp}, for: 1s}", "duplicate 5% of the packets to n1, on UDP"},
	{"{reorder: {from: n1, to: n2, share: 50%}, for: 1s}", "keep back 50% of the packets from n1 to n2 for 100ms"},
	{"{throttle: {from: clients, rate: 1Mbit/s}, for: 1s}", "limit the packets from the clients to 1Mbit/s"},
	{"{flap: {links: n1 -> n2}, for: 1s}", "drop the packets on n1 -> n2 for 1s in every 2s"},
	{"{hold: {from: clients, to: n3}, for: 1s}", "hold the packets from the clients to n3"},
	{"{dns: {nodes: leader of raft, answer: stale}, for: 1s}", "give n1 stale DNS answers"},
	{"{exec: {nodes: n2, run: [ls, -l]}}", "run ls on n2"},
	{"{kill: leader, for: 1s}", "kill n1"},
	{"{stop: 2 followers, for: 1s}", "stop n2 and n3"},
	{"{pause: {nodes: n2, process: sidecar}, for: 1s}", "pause sidecar on n2"},
	{"{kill: {nodes: n2, process: server}}", "kill server on n2"},
	{"{starve: n2, for: 1s}", "let n2 run only 10% of the time"},
	{"{stutter: all}", "freeze n1, n2 and n3 for 1s in every 2s"},
	{"{clock-jump: {nodes: n2, by: -1h}}", "set the clock of n2 1h0m0s behind"},
	{"{clock-strobe: {nodes: majority, by: 5s}, for: 1s}", "set the clock of n1 and n3 5s ahead and back, every 100ms"},
	{"{disk-full: minority, for: 1s}", "fill the disk of n3"},
	{"{power-loss: all, for: 1s}", "cut the power of n1, n2 and n3"},
	{"{slow-disk: {nodes: n2, by: 1s}, for: 1s}, {slow-disk: {nodes: n3, hang: true}}", "delay each sync of n2 by 1s | let the syncs of n3 hang"},
	{"{disk-error: leader, for: 1s}", "fail the syncs of n1"},
	{"{truncate: n2}", "cut 4KiB off the newest file of n2 [kill start]"},
	{"{flip-bits: {nodes: n2, bits: 3, mend: true}}", "flip 3 bits in the data of n2 [kill start mend]"},
	{"{roll-back: n2}", "roll the data of n2 back by 5s [kill start]"},
	{"{wipe: {nodes: n2, mend: true}}", "kill and restart n2 with no data [kill wipe start mend]"},
	{"{restart: {nodes: n2, address: renew, by: kill, down: 2s}}", "kill and restart n2 with a new address [kill move readdress start]"},
	{"{renew: {nodes: n2, what: [name, data]}}", "restart n2 with a new name, a new ID, no data, after removing the old member [stop remove wipe announce start await]"},
	{"{kill: n2}, {start: n2}", "kill n2 | start n2 [start]"},
	{"{start: {nodes: new, member-id: n2}}", "start n4 with the ID of n2 [start]"},
	{"{clone: {of: n2, what: data, same-name: true}}", "start n4 with the name of n2, the ID of n2, the data of n2 [wipe copy start]"},
	{"{rolling-restart: all}", "restart n1, n2 and n3 in turn [stop start await stop start await stop start await]"},
	{"{join: 2}", "add n4 and n5 [announce start await announce start await]"},
	{"{join: {role: learner}, as: pupil}, {promote: pupil}", "add n4 as learner [announce start await] | promote n4 [promote]"},
	{"{lose: n3}, {join: {address: n3}}", "kill n3 for good [kill doubt] | add n4 with the address of n3 [remove move announce start await]"},
	{"{update-address: n2}", "move n2 to a new address [flush stop move readdress start await]"},
	{"{drain: n2}", "drain n2 [flush stop move readdress start await]"},
	{"{drain: {nodes: n2, data: lose}}", "drain n2, losing the data [flush stop remove move wipe announce start await]"},
	{"{leave: n3}, {bring-back: removed}", "have n3 leave [leave stop remove] | bring back n3 with the old data [start]"},
	{"{decommission: n3}", "decommission n3 [leave stop remove wipe]"},
	{"{remove: n3}", "force n3 out [kill remove]"},
	{"{replace: n3}", "replace n3 with n4 [kill remove announce start await]"},
	{"{replace: {node: n3, address: keep}}", "replace n3 with n4 [kill remove move announce start await]"},
	{"{move-leader: n3}, {pick: leader}", "make n3 the leader [hand-over] | pick n3"},
	{"{upgrade: {to: 1.1.0, count: 1}}, {upgrade: 1.1.0}, {downgrade: 1.0.0}",
		"upgrade n2 to v1.1.0 [prepare stop start await] | upgrade n3 and n1 to v1.1.0 [prepare stop start await stop start await] | downgrade n1, n2 and n3 to v1.0.0 [prepare stop start await stop start await stop start await]"},
	{"{pause: n2, id: a}, {pause: n3}, {heal: a}, {wait: {member: n2, is: serving}}", "pause n2 | pause n3 | heal | wait until n2 is serving"},
	{"{watch: {via: n2}, id: w}, {put: {key: a, via: n1}, id: p}, {delete: {key: a, via: n1}}, {catch-up: w}",
		"watch through n2 | put a through n1 | delete a through n1 | wait for the watch on n2 to deliver revision 1"},
	{"{put: {key: a, via: n1}, id: p}, {get: {key: a, at: p, via: n1}}, {txn: {put: b, get: a, via: n1}}, {compact: {at: p, via: n1}}, {defragment: n2}",
		"put a through n1 | get a at revision 1 through n1 | put b and get a through n1 | compact at revision 1 through n1 | defragment through n2"},
	{"{crash-at: {nodes: n2, at: wal.Save, hold: 250ms}, for: 1s}", "crash n2 at wal.Save (held 250ms) [arm stall]"},
	{"{crash-at: {nodes: all, at: Commit, nth: 3, return: true, process: sidecar}}", "crash n1, n2 and n3 at return 3 from Commit [arm stall]"},
	{"{crash-at: {nodes: n2, at: Commit, then: power-loss}}", "cut the power of n2 at Commit [arm stall]"},
	{"{stall-at: {nodes: leader, at: Apply, nth: 2, hold: 1s}}", "stall n1 at call 2 of Apply for 1s [arm stall]"},
	{"{crash-at: {nodes: n2, at: Defragment, within: 1s}}", "crash n2 at Defragment [arm]: skipped: n2 never reached store.Defragment"},
	{"{stall-at: {nodes: n2, at: Apply, nth: 99, hold: 1s, within: 55ms}}", "stall n2 at call 99 of Apply for 1s [arm]: skipped: n2 reached store.Apply only 5 times"},
	{"{remove: {nodes: n3, prune: true}}", "force n3 out, with prune [kill remove]"},
	{"{restart: {nodes: n2, set: {cache: 1}}}", "restart n2 with cache=1 [stop start]"},
	{"{lose-majority: {sparing: n3}}", "lose n1 and n2, and the quorum [kill]"},
	{"{lose-majority: n3}", "lose-majority: skipped: a cluster of 3 voters keeps its quorum without n3"},
	{"{lose-majority: [n1, n2]}, {recover: {}}, {start: {nodes: n1, data: renew}}",
		"lose n1 and n2, and the quorum [kill] | force a new cluster from n3 [stop remove rewind force start await verify] | start n1 with a new ID, no data [wipe announce start await]"},
	{"{backup: n2}, {restore: {}}", "take a backup through n2 | restore the backup of step 1 into the running cluster [rewind restore verify]"},
	{"{backup: n2, id: b}, {restore: {from: b, into: new, count: 1}}",
		"take a backup through n2 | restore the backup of step 1 into a new cluster of n4 [kill remove rewind wipe unpack start await verify]"},
	{"{write-keys: 50}", "write 50 keys"},
	{"{kill: learner}", "kill: skipped: no node is \"learner\""},
	{"{remove: [n2, n3]}", "remove: skipped: nobody was removed: after n2, a cluster of 2 voters has no quorum without n3"},
	{"{join: 1}, {remove: [n2, n3]}", "add n4 [announce start await] | force n2 and n3 out [kill remove kill remove]"},
	{"{lose: [n2, n3]}", "kill n2 and n3 for good [kill doubt]: skipped: it was done to n2 only: a cluster of 3 voters has no quorum without n3"},
	{"{remove: n3}, {remove: n2}", "force n3 out [kill remove] | remove: skipped: a cluster of 2 voters has no quorum without n2"},
	{"{wait: {log: never, within: 1s}}", "wait for a log line matching \"never\": skipped: after 1s, no log line matched \"never\""},
	{"{wait: {member: n3, is: absent, within: 1s}}", "wait until n3 is absent: skipped: after 1s, n3 was not absent"},
}

func TestEachVerbDoesWhatItSaysAndIsHealed(t *testing.T) {
	for _, c := range verbs {
		t.Run(c[0], func(t *testing.T) {
			r := fakeRun{steps: c[0]}.run(t)
			if r.told() != c[1] {
				t.Errorf("\n got %s\nwant %s", r.told(), c[1])
			}
			r.wantWhole(t)
			// A trigger may wait for any small step.
			for _, e := range r.ended(func(s *history.Step) bool { return s.Parent != 0 }) {
				trigger := fmt.Sprintf("system: fake\nsteps: [{wait: 1s, id: a}, {wait: {after: a, part: %s}}]", e.Step.Verb)
				sc, err := plan.Parse("part.yaml", strings.NewReader(trigger), nemesis.Kinds())
				if err == nil {
					sc.Nodes = plan.Nodes{"": 1}
					_, err = plan.Validate(sc, nemesis.Subject(fakeSystem, fakeAdapter{}), nemesis.Kinds())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestEveryVerbIsInTheTable(t *testing.T) {
	steps := fmt.Sprint(verbs)
	for _, kind := range nemesis.Kinds() {
		if !strings.Contains(steps, "{"+kind.Verb+":") {
			t.Errorf("%s is never run", kind.Verb)
		}
	}
}

func TestRandomPlansLeaveACorrectClusterWhole(t *testing.T) {
	for seed := range 40 {
		r := fakeRun{faults: []plan.Word{plan.All}, keys: fmt.Sprintf("seed: %d\nnodes: %d\ntime-limit: 30s", seed, 3+seed%3), bare: seed%2 == 0}.run(t)
		if r.wantWhole(t); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}
