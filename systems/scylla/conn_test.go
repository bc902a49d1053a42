package scylla

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/workloads"
)

// The addresses of the three nodes that the answers were recorded from.
const addr1, addr2, addr3 = "127.0.16.1", "127.0.16.2", "127.0.16.3"

// situation is a state of the cluster, and what the adapter must make of one
// node's answers in it. The same check runs on the real node and on its recording.
type situation struct {
	addr  string
	check func(*testing.T, *conn)
}

var situations = map[string]situation{
	"starting":         {addr2, checkStarting},
	"healthy":          {addr1, checkHealthy},
	"two-paused":       {addr1, checkTwoPaused},
	"two-down":         {addr1, checkTwoDown},
	"leaving":          {addr3, checkLeaving},
	"draining":         {addr2, checkDraining},
	"drained-and-left": {addr1, checkDrainedAndLeft},
}

func TestRecordedAnswers(t *testing.T) {
	for name, s := range situations {
		t.Run(name, func(t *testing.T) { s.check(t, loadRecording(t, name, s.addr).connect(t, recordedVersion)) })
	}
}

func wantOutcome(t *testing.T, err error, want history.Outcome, says string) {
	t.Helper()
	expect.Error(t, err, says)
	if got := workloads.OutcomeOf(err); got != want {
		t.Errorf("%v gives %s, want %s", err, got, want)
	}
}

// wantView compares the statuses, in the order of the members' addresses.
func wantView(t *testing.T, c *conn, layer string, want ...history.Status) []history.Member {
	t.Helper()
	view, err := c.View(t.Context(), layer)
	expect.NoError(t, err)
	slices.SortFunc(view.Members, func(a, b history.Member) int { return strings.Compare(a.Addr, b.Addr) })
	if !slices.EqualFunc(view.Members, want, func(m history.Member, s history.Status) bool { return m.Status == s && m.ID != "" }) {
		t.Fatalf("%s lists %v, want members with IDs that are %v", layer, view.Members, want)
	}
	return view.Members
}

func checkStarting(t *testing.T, c *conn) {
	_, err := c.View(t.Context(), gossipLayer)
	expect.Error(t, err, "only once it has joined")
	// Asking the storage service now could abort the server.
	_, err = c.View(t.Context(), ringLayer)
	expect.Error(t, err, "starting or stopping")
	wantOutcome(t, c.Remove(t.Context(), history.Member{ID: "any"}), history.Fail, "starting or stopping")
	wantOutcome(t, c.Write(t.Context(), "k", "1"), history.Fail, "refused")
}

func checkHealthy(t *testing.T, c *conn) {
	ctx := t.Context()
	expect.NoError(t, c.Serve(ctx))
	wantValue := func(want string) func(string, error) {
		return func(got string, err error) {
			t.Helper()
			if got != want || err != nil {
				t.Errorf("got %q (%v), want %q", got, err, want)
			}
		}
	}
	wantValue("")(c.Read(ctx, "k"))
	wantValue("")(c.CompareAndSet(ctx, "k", "", "0"))
	expect.NoError(t, c.Write(ctx, "k", "1"))
	wantValue("1")(c.CompareAndSet(ctx, "k", "0", "2"))
	wantValue("1")(c.CompareAndSet(ctx, "k", "1", "3"))
	wantValue("3")(c.Read(ctx, "k"))

	expect.NoError(t, errors.Join(c.Add(ctx, "s", 7), c.Add(ctx, "s", 4)))
	if elements, err := c.Elements(ctx, "s"); !slices.Equal(elements, []int64{4, 7}) {
		t.Errorf("the set holds %v (%v), want 4 and 7", elements, err)
	}

	alive := []history.Status{history.Alive, history.Alive, history.Alive}
	gossip, ring := wantView(t, c, gossipLayer, alive...), wantView(t, c, ringLayer, alive...)
	if !slices.Equal(gossip, ring) {
		t.Errorf("gossip lists %v, and the ring %v", gossip, ring)
	}
	for _, voter := range wantView(t, c, group0Layer, alive...) {
		if voter.Role != history.Voter || !slices.ContainsFunc(ring, func(m history.Member) bool { return m.ID == voter.ID }) {
			t.Errorf("group 0 lists %v, want a voter of %v", voter, ring)
		}
	}
	wantValue(ring[0].ID)(c.Identify(ctx))
	wantOutcome(t, c.Remove(ctx, ring[1]), history.Fail, "still listed alive")
}

func checkTwoPaused(t *testing.T, c *conn) {
	wantOutcome(t, c.Write(t.Context(), "k", "4"), history.Unknown, "timed out")
	wantOutcome(t, c.Add(t.Context(), "s", 8), history.Unknown, "timed out")
}

func checkTwoDown(t *testing.T, c *conn) {
	wantView(t, c, gossipLayer, history.Alive, history.Down, history.Down)
	wantView(t, c, ringLayer, history.Alive, history.Alive, history.Alive)
	wantOutcome(t, c.Write(t.Context(), "k", "5"), history.Fail, "Cannot achieve consistency level for cl SERIAL")
	// A Paxos round can give this one after its proposal has been accepted.
	wantOutcome(t, c.Add(t.Context(), "s", 9), history.Unknown, "Cannot achieve consistency level for cl QUORUM")
}

func checkLeaving(t *testing.T, c *conn) {
	expect.NoError(t, c.Leave(t.Context()))
	// The harness may ask again.
	expect.NoError(t, c.Leave(t.Context()))
}

func checkDraining(t *testing.T, c *conn) {
	expect.NoError(t, c.Drain(t.Context()))
	wantOutcome(t, c.Serve(t.Context()), history.Fail, "refused")
}

func checkDrainedAndLeft(t *testing.T, c *conn) {
	gossip := wantView(t, c, gossipLayer, history.Alive, history.Down, history.Left)
	wantView(t, c, ringLayer, history.Alive, history.Alive)
	expect.NoError(t, c.Remove(t.Context(), gossip[2]))
}

// No server from 6.0 on has been recorded, so this answer follows upstream's API specification.
func TestTheLeaderIsAskedForFrom6(t *testing.T) {
	for answer, want := range map[string]string{"A": "A", noID: ""} {
		r := loadRecording(t, "healthy", addr1)
		r.answers["GET /raft/leader_host"] = []string{`200 "` + answer + `"`}
		view, err := r.connect(t, "v6.2.3").View(t.Context(), group0Layer)
		if view.Leader != want || err != nil {
			t.Errorf("the answer %s gives the leader %q (%v)", answer, view.Leader, err)
		}
	}
}

func TestAWriteIsSentOnce(t *testing.T) {
	for name, value := range map[string]string{"healthy": "1", "two-paused": "4", "two-down": "5"} {
		var sent atomic.Int32
		r := loadRecording(t, name, addr1)
		r.hangUp = func() bool {
			sent.Add(1)
			return false
		}
		err := r.connect(t, recordedVersion).Write(t.Context(), "k", value)
		if sent.Load() != 1 {
			t.Errorf("%s: the write was sent %d times (%v)", name, sent.Load(), err)
		}
	}
}

func TestALostConnectionIsOpenedAgain(t *testing.T) {
	var sent atomic.Int32
	r := loadRecording(t, "healthy", addr1)
	r.hangUp = func() bool { return sent.Add(1) == 1 }
	c := r.connect(t, recordedVersion)
	err := c.Write(t.Context(), "k", "1")
	if got := workloads.OutcomeOf(err); got != history.Unknown {
		t.Errorf("a write that lost its connection is %s (%v)", got, err)
	}
	// The driver notices the loss in its own time, so some writes go nowhere.
	for i := 0; i < 10000 && err != nil; i++ {
		time.Sleep(time.Millisecond)
		err = c.Write(t.Context(), "k", "1")
	}
	if err != nil || sent.Load() != 2 {
		t.Errorf("the server got %d writes, want 2; the last error is %v", sent.Load(), err)
	}
}

func TestAWriteFailsIfTheGreetingIsNeverAnswered(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer func() { _ = silent.Close() }()
	c := connectThrough(t, addr1, recordedVersion, func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", silent.Addr().String())
	})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	wantOutcome(t, c.Write(ctx, "k", "1"), history.Fail, "")
}
