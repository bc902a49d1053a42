package etcd

import (
	"context"
	"math"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/workloads"
)

const (
	leasePrefix = "lease/"
	// leaseElections is a renewed lease's term in election time-outs. It leaves a
	// client the time to renew after an election and a request that timed out.
	leaseElections = 5
)

func (c *conn) GrantLease(ctx context.Context) (string, time.Duration, error) {
	return c.grant(ctx, int64(math.Ceil(leaseElections*c.slowness())))
}

func (c *conn) grant(ctx context.Context, seconds int64) (string, time.Duration, error) {
	resp, err := pb.NewLeaseClient(c).LeaseGrant(led(ctx), &pb.LeaseGrantRequest{TTL: seconds})
	return strconv.FormatInt(resp.GetID(), 16), time.Duration(resp.GetTTL()) * time.Second, err
}

func leaseID(lease string) (int64, error) {
	id, err := strconv.ParseInt(lease, 16, 64)
	return id, workloads.Definite(err)
}

func (c *conn) AttachKey(ctx context.Context, lease string) (bool, error) {
	id, err := leaseID(lease)
	if err != nil {
		return false, err
	}
	_, err = pb.NewKVClient(c).Put(led(ctx), &pb.PutRequest{Key: []byte(leasePrefix + lease), Value: []byte(lease), Lease: id})
	return err == nil, unlessGone(err)
}

// RenewLease opens a stream for the one renewal, so that no answer can be taken for that of an earlier one.
func (c *conn) RenewLease(ctx context.Context, lease string) (bool, error) {
	id, err := leaseID(lease)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewLeaseClient(c).LeaseKeepAlive(led(ctx))
	if err != nil {
		return false, err
	}
	// Recv tells why a stream has broken, and Send does not.
	_ = stream.Send(&pb.LeaseKeepAliveRequest{ID: id})
	_ = stream.CloseSend()
	resp, err := stream.Recv()
	return resp.GetTTL() > 0, classify(err)
}

func (c *conn) HasKey(ctx context.Context, lease string) (bool, error) {
	resp, err := pb.NewKVClient(c).Range(led(ctx), &pb.RangeRequest{Key: []byte(leasePrefix + lease)})
	return len(resp.GetKvs()) > 0, err
}
