package harness_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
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

// oneWrite is a workload that writes once, and at the end asks etcd how often
// the key was written.
type oneWrite struct {
	armed    atomic.Bool
	sent     bool
	versions sync.Map
}

func (w *oneWrite) Client(*rand.Rand) func(context.Context, *workloads.Session) {
	return func(ctx context.Context, s *workloads.Session) {
		conn := s.Conn.(workloads.Register)
		if _, err := conn.Read(ctx, "once"); err != nil || w.sent {
			return
		}
		w.sent = true
		w.armed.Store(true)
		s.Do(ctx, history.Op{F: history.Write, Key: "once", Value: "1"}, func(ctx context.Context, op *history.Op) error {
			return conn.Write(ctx, op.Key, op.Value)
		})
	}
}

func (w *oneWrite) Final(ctx context.Context, s *workloads.Session) {
	resp, err := pb.NewKVClient(s.Conn.(grpc.ClientConnInterface)).Range(ctx, &pb.RangeRequest{Key: []byte("once")})
	if err == nil && len(resp.Kvs) == 1 {
		w.versions.Store(s.Node, resp.Kvs[0].Version)
	}
}

func TestAWriteWhoseReplyIsDroppedGoesOutOnceAndIsUnknown(t *testing.T) {
	t.Parallel()
	w := &oneWrite{}
	_, h := run(t, "{system: etcd, nodes: 1, workload: once, concurrency: 1, time-limit: 2s}", harness.Options{
		Runtime: tapped{local.New(), func(c net.Conn) (net.Conn, error) { return replyDropper{c, &w.armed}, nil }},
		Workloads: []workloads.Workload{{
			Name:    "once",
			Fits:    func(io.Closer) bool { return true },
			New:     func() workloads.Generator { return w },
			Checker: func(b linearizability.Budget) checkers.Checker { return linearizability.Registers(b) },
		}},
	})
	var outcomes []history.Outcome
	for _, e := range h.Events {
		if e.Op != nil {
			outcomes = append(outcomes, e.Op.Outcome)
		}
	}
	if len(outcomes) != 2 || outcomes[1] != history.Unknown {
		t.Errorf("the write was recorded as %v", outcomes)
	}
	if version, _ := w.versions.Load("n1"); version != int64(1) {
		t.Errorf("etcd applied the write %v times", version)
	}
}
