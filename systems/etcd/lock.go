package etcd

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/sunder-harness/sunder/history"
)

// leaseSeconds is the least that etcd grants with its default election time-out.
const leaseSeconds = 2

func (c *conn) OpenLease(ctx context.Context) (string, time.Duration, error) {
	return c.grant(ctx, leaseSeconds)
}

// Acquire creates the lock's key, which holds the lease's name and goes with the lease.
func (c *conn) Acquire(ctx context.Context, lock, lease string) (int64, error) {
	id, err := leaseID(lease)
	if err != nil {
		return 0, err
	}
	put := requestOf(history.Part{F: history.Write, Key: "lock/" + lock, Value: lease})
	put.GetRequestPut().Lease = id
	return c.ifHeldBy(ctx, lock, "", put)
}

func (c *conn) WriteLocked(ctx context.Context, lock, lease string) (int64, error) {
	return c.ifHeldBy(ctx, lock, lease, requestOf(history.Part{F: history.Write, Key: "locked/" + lock, Value: lease}))
}

func (c *conn) ifHeldBy(ctx context.Context, lock, lease string, then *pb.RequestOp) (int64, error) {
	resp, err := pb.NewKVClient(c).Txn(led(ctx), &pb.TxnRequest{Compare: []*pb.Compare{holds("lock/"+lock, lease)}, Success: []*pb.RequestOp{then}})
	if !resp.GetSucceeded() {
		return 0, unlessGone(err)
	}
	return resp.Header.Revision, nil
}

func (c *conn) Release(ctx context.Context, _, lease string) error {
	id, err := leaseID(lease)
	if err != nil {
		return err
	}
	_, err = pb.NewLeaseClient(c).LeaseRevoke(led(ctx), &pb.LeaseRevokeRequest{ID: id})
	return unlessGone(err)
}

// unlessGone drops the error for a lease that has expired, which is an answer.
func unlessGone(err error) error {
	if is(err, rpctypes.ErrGRPCLeaseNotFound) {
		return nil
	}
	return err
}
