package harness_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

// tapped is a real runtime whose clients' connections pass through a function.
type tapped struct {
	cluster.Runtime
	tap func(net.Conn) (net.Conn, error)
}

type tappedNetwork struct {
	cluster.Network
	tap func(net.Conn) (net.Conn, error)
}

func (r tapped) Create(ctx context.Context, spec cluster.Spec) (cluster.Network, error) {
	network, err := r.Runtime.Create(ctx, spec)
	return tappedNetwork{network, r.tap}, err
}

func (n tappedNetwork) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	conn, err := n.Network.Dial(ctx, to)
	if err != nil {
		return nil, err
	}
	return n.tap(conn)
}

// replyDropper breaks its connection in place of delivering the next reply,
// which is what tempts a client library to send the request again.
type replyDropper struct {
	net.Conn
	armed *atomic.Bool
}

func (c replyDropper) Read(p []byte) (int, error) {
	// Longer than HTTP/2's pings and window updates, which precede the reply.
	const shortestReply = 31
	n, err := c.Conn.Read(p)
	if n >= shortestReply && c.armed.CompareAndSwap(true, false) {
		_ = c.Close()
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// droppedWrites is a workload that writes each key once, with the reply dropped. At the end it asks etcd
// how often each was written. One write would not do, since a break can come before etcd has it.
type droppedWrites struct {
	armed    atomic.Bool
	sent     int
	versions sync.Map
}

func (w *droppedWrites) Client(*rand.Rand) func(context.Context, *workloads.Session) {
	return func(ctx context.Context, s *workloads.Session) {
		conn := s.Conn.(workloads.Register)
		// The read makes the connection, whose handshake must not be what is dropped.
		if _, err := conn.Read(ctx, "once"); err != nil {
			return
		}
		w.sent++
		w.armed.Store(w.sent <= 5)
		s.Do(ctx, history.Op{F: history.Write, Key: "once" + strconv.Itoa(w.sent), Value: "1"}, func(ctx context.Context, op *history.Op) error {
			return conn.Write(ctx, op.Key, op.Value)
		})
	}
}

func (w *droppedWrites) Final(ctx context.Context, s *workloads.Session) {
	resp, _ := pb.NewKVClient(s.Conn.(grpc.ClientConnInterface)).Range(ctx, &pb.RangeRequest{Key: []byte("once"), RangeEnd: []byte("oncf")})
	for _, kv := range resp.GetKvs() {
		w.versions.Store(string(kv.Key), kv.Version)
	}
}

func TestAWriteWhoseReplyIsDroppedGoesOutOnceAndIsUnknown(t *testing.T) {
	t.Parallel()
	w := &droppedWrites{}
	_, h := run(t, "{system: etcd, nodes: 1, workload: once, concurrency: 1, time-limit: 5s}", harness.Options{
		Runtime: tapped{local.New(), func(c net.Conn) (net.Conn, error) { return replyDropper{c, &w.armed}, nil }},
		Workloads: []workloads.Workload{{
			Name:    "once",
			Fits:    func(io.Closer) bool { return true },
			New:     func() workloads.Generator { return w },
			Checker: func(b linearizability.Budget) checkers.Checker { return linearizability.Registers(b) },
		}},
	})
	var appliedUnknown int
	for _, e := range h.Events {
		if e.Op == nil || e.Op.Outcome == history.Begin {
			continue
		}
		version, applied := w.versions.Load(e.Op.Key)
		if applied && (version != int64(1) || e.Op.Outcome == history.Fail) {
			t.Errorf("etcd applied the write of %s %v times, and it was recorded as %s", e.Op.Key, version, e.Op.Outcome)
		}
		if applied && e.Op.Outcome == history.Unknown {
			appliedUnknown++
		}
	}
	if appliedUnknown == 0 {
		t.Errorf("none of %d writes was applied and then recorded as unknown", w.sent)
	}
}
