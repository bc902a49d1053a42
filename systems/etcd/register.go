package etcd

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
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
	answer, err := c.Apply(ctx, []history.Part{{F: history.Check, Key: key, Value: old}, {F: history.Write, Key: key, Value: value}})
	switch {
	case answer.Refused && answer.Found == old:
		return old, workloads.ErrWronglyRefused
	case err != nil || answer.Refused:
		return answer.Found, err
	}
	return old, nil
}

func valueOf(resp *pb.RangeResponse) string {
	if kvs := resp.GetKvs(); len(kvs) > 0 {
		return string(kvs[0].Value)
	}
	return ""
}
