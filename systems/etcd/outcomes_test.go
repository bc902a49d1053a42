package etcd

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/servertest"
	"github.com/sunder-harness/sunder/workloads"
)

// standInKV fails its reads and its writes with the given errors, and counts the writes.
type standInKV struct {
	pb.UnimplementedKVServer
	readErr, writeErr error
	changed           bool
	writes            atomic.Int64
}

func (s *standInKV) Put(context.Context, *pb.PutRequest) (*pb.PutResponse, error) {
	s.writes.Add(1)
	return &pb.PutResponse{}, s.writeErr
}

func (s *standInKV) Txn(_ context.Context, r *pb.TxnRequest) (*pb.TxnResponse, error) {
	if len(r.Compare) == 0 {
		return &pb.TxnResponse{Responses: []*pb.ResponseOp{{}}}, s.readErr
	}
	s.writes.Add(1)
	return &pb.TxnResponse{Succeeded: !s.changed}, s.writeErr
}

func (s *standInKV) connect(t *testing.T) *conn {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	pb.RegisterKVServer(server, s)
	go func() { _ = server.Serve(l) }()
	t.Cleanup(server.Stop)
	return connectTo(t, servertest.At(l))
}

func connectTo(t *testing.T, node systems.Endpoint) *conn {
	c := new(adapter).Connect(node).(*conn)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestOnlyARefusalMeansThatAWriteDidNotHappen(t *testing.T) {
	for want, errs := range map[history.Outcome][]error{
		history.OK: {nil},
		history.Fail: {
			rpctypes.ErrGRPCNoLeader, rpctypes.ErrGRPCNotLeader, rpctypes.ErrGRPCNotCapable, rpctypes.ErrGRPCRequestTooManyRequests,
			rpctypes.ErrGRPCNotSupportedForLearner, rpctypes.ErrGRPCUserEmpty, rpctypes.ErrGRPCPermissionDenied, rpctypes.ErrGRPCAuthOldRevision,
			// Those of a change of members, which goes the same way.
			rpctypes.ErrGRPCUnhealthy, rpctypes.ErrGRPCMemberNotEnoughStarted, rpctypes.ErrGRPCMemberNotFound, rpctypes.ErrGRPCPeerURLExist,
			rpctypes.ErrGRPCLearnerNotReady, rpctypes.ErrGRPCTooManyLearners, rpctypes.ErrGRPCBadLeaderTransferee,
			// The code of an error differs between versions.
			status.Error(codes.Unknown, "etcdserver: no leader"),
		},
		history.Unknown: {
			rpctypes.ErrGRPCTimeout, rpctypes.ErrGRPCTimeoutDueToLeaderFail, rpctypes.ErrGRPCTimeoutDueToConnectionLost,
			rpctypes.ErrGRPCLeaderChanged, rpctypes.ErrGRPCStopped, rpctypes.ErrGRPCNoSpace, rpctypes.ErrGRPCCorrupt,
			status.Error(codes.Unavailable, "error reading from server: EOF"), context.DeadlineExceeded,
		},
	} {
		for _, err := range errs {
			s := &standInKV{writeErr: err}
			if got := workloads.OutcomeOf(s.connect(t).Write(t.Context(), "k", "1")); got != want || s.writes.Load() != 1 {
				t.Errorf("%v makes a write %s in %d requests, want %s in one", err, got, s.writes.Load(), want)
			}
		}
	}
}

func TestAWriteToANodeThatIsDownDidNotHappen(t *testing.T) {
	if err := connectTo(t, servertest.Down()).Write(t.Context(), "k", "1"); workloads.OutcomeOf(err) != history.Fail {
		t.Errorf("%v makes it %s", err, workloads.OutcomeOf(err))
	}
}

func TestATransactionIsUnknownOnlyOnceItsCommitIsSent(t *testing.T) {
	for name, c := range map[string]struct {
		server *standInKV
		want   history.Outcome
		writes int64
	}{
		"committed":             {&standInKV{}, history.OK, 1},
		"the read times out":    {&standInKV{readErr: rpctypes.ErrGRPCTimeout}, history.Fail, 0},
		"a key changed":         {&standInKV{changed: true}, history.Fail, 1},
		"the commit is refused": {&standInKV{writeErr: rpctypes.ErrGRPCNoLeader}, history.Fail, 1},
		"the commit times out":  {&standInKV{writeErr: rpctypes.ErrGRPCTimeout}, history.Unknown, 1},
	} {
		_, err := c.server.connect(t).Transact(t.Context(), []workloads.ListOp{{Key: "0", Append: true, Element: 1}})
		if got := workloads.OutcomeOf(err); got != c.want || c.server.writes.Load() != c.writes {
			t.Errorf("%s: %s (%v) after %d commits, want %s after %d", name, got, err, c.server.writes.Load(), c.want, c.writes)
		}
	}
}
