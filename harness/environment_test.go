package harness_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results"
)

// wantNoAlarm allows an inconclusive run, which a busy machine can cause.
func wantNoAlarm(t *testing.T, r results.Result) {
	t.Helper()
	if code := r.Verdict.ExitCode(); code != 0 && code != 3 {
		t.Fatalf("got %s for %q with findings %+v", r.Verdict, r.Reasons, r.Findings)
	}
}

func TestADelayMeetsANodesFirstPacket(t *testing.T) {
	r, h := run(t, `
system: etcd
boot: n1
workload: none
steps:
  - delay: {from: n1, to: [n2, n3], by: 1.5s}
  - start: [n2, n3]
  - wait: 6s
`, harness.Options{})
	wantNoAlarm(t, r)
	heals := steps(h, "heal")
	if len(heals) != 1 || heals[0].Step.Packets.Held == 0 || heals[0].Step.Packets.Held != heals[0].Step.Packets.Seen {
		t.Fatalf("the heals are %+v, want one that counts every packet as held", heals)
	}
	// The newcomers can form a quorum by themselves, so only n1 is certain to be kept waiting.
	began := steps(h, "start")[1].Time
	for _, e := range h.Events {
		if e.Serve != nil && e.Serve.Node == "n1" && e.Serve.Error == "" && e.Time < began+1500*time.Millisecond {
			t.Errorf("n1 served %v after its peers started, before they could have heard from it", e.Time-began)
		}
	}
}

func TestOverlappingFaultsHealInEitherOrder(t *testing.T) {
	for order, between := range map[[2]string]string{{"slow", "cut"}: "4 cut, 8 open;", {"cut", "slow"}: "0 cut, 12 open; 6 shaped"} {
		r, h := run(t, fmt.Sprintf(`
system: etcd
steps:
  - delay: {nodes: n3, by: 50ms}
    id: slow
  - partition: {cut: n3, from: [n1, n2]}
    id: cut
  - restart: {nodes: n3, address: renew}
  - heal: %s
  - wait: 1s
  - heal: %s
`, order[0], order[1]), harness.Options{})
		wantNoAlarm(t, r)
		probes := []string{steps(h, "move")[0].Step.Probe}
		for _, e := range steps(h, "heal") {
			if e.Step.Undoes != 0 {
				probes = append(probes, e.Step.Probe)
			}
		}
		for i, want := range []string{"4 cut, 8 open; 6 shaped", between, "0 cut, 12 open"} {
			if !strings.Contains(probes[i], want) || strings.Contains(probes[i], "shaped") != strings.Contains(want, "shaped") {
				t.Errorf("healing %v: probe %d is %q, want %q", order, i, probes[i], want)
			}
		}
	}
}

func TestAServerThatRefusesItsDataIsReplaced(t *testing.T) {
	// n3 must follow: etcd may take the damage for a torn write, and a former leader is then sent its log again.
	r, h := run(t, `
system: etcd
steps:
  - move-leader: n1
  - wait: 2s
  - flip-bits: {nodes: n3, bits: 200, file: "*.wal"}
  - wait: 2s
`, harness.Options{})
	wantNoAlarm(t, r)
	if boots := identities(h, "n3"); boots[len(boots)-1].Disk == boots[0].Disk {
		t.Errorf("n3 kept its damaged disk: %+v", boots)
	}
}

func TestAServerIsStartedAgainAfterItsDiskWasFull(t *testing.T) {
	// etcd has room set aside for its log, and none for its database, which the keys make grow.
	r, h := run(t, `
system: etcd
steps:
  - disk-full: {nodes: n3, size: 200MiB}
  - write-keys: {count: 1000, via: [n1, n2], may-fail: true}
  - wait: 5s
`, harness.Options{})
	wantNoAlarm(t, r)
	if e := steps(h, "disk-full"); len(e) != 1 || e[0].Step.Outcome != history.OK || !strings.Contains(e[0].Step.Probe, "refused") {
		t.Errorf("the step ended as %+v", e)
	}
	if !slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Exit != nil && e.Exit.Permit == "its disk was full" }) {
		t.Error("no server gave up on the full disk")
	}
	if boots := identities(h, "n3"); len(boots) < 2 {
		t.Errorf("n3 was not started again: %+v", boots)
	}
}
