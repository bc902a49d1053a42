package etcd

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func (c *conn) Read(ctx context.Context, key string) (string, error) {
	if !c.serializable {
		ctx = led(ctx)
	}
	resp, err := pb.NewKVClient(c).Range(ctx, &pb.RangeRequest{Key: []byte(key), Serializable: c.serializable})
	return valueOf(resp), err
}

func (c *conn) Write(ctx context.Context, key, value string) error {
	_, err := pb.NewKVClient(c).Put(led(ctx), &pb.PutRequest{Key: []byte(key), Value: []byte(value)})
	return err
}

func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	k := []byte(key)
	compare := &pb.Compare{Key: k, Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: []byte(old)}}
	if old == "" {
		compare = &pb.Compare{Key: k, Target: pb.Compare_VERSION, TargetUnion: &pb.Compare_Version{}}
	}
	resp, err := pb.NewKVClient(c).Txn(led(ctx), &pb.TxnRequest{
		Compare: []*pb.Compare{compare},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: k, Value: []byte(value)}}}},
		Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: k}}}},
	})
	switch {
	case err != nil:
		return "", err
	case resp.Succeeded:
		return old, nil
	}
	return valueOf(resp.Responses[0].GetResponseRange()), nil
}

func valueOf(resp *pb.RangeResponse) string {
	if kvs := resp.GetKvs(); len(kvs) > 0 {
		return string(kvs[0].Value)
	}
	return ""
}
