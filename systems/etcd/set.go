package etcd

import (
	"context"
	"fmt"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func (c *conn) Add(ctx context.Context, set string, element int64) error {
	return c.Write(ctx, fmt.Sprintf("set/%s/%d", set, element), "")
}

func (c *conn) Elements(ctx context.Context, set string) ([]int64, error) {
	prefix := "set/" + set + "/"
	resp, err := pb.NewKVClient(c).Range(led(ctx), &pb.RangeRequest{Key: []byte(prefix), RangeEnd: endOf(prefix), KeysOnly: true})
	if err != nil {
		return nil, err
	}
	elements := make([]int64, len(resp.Kvs))
	for i, kv := range resp.Kvs {
		elements[i], err = strconv.ParseInt(string(kv.Key[len(prefix):]), 10, 64)
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// endOf returns the first key after all those that begin with an ASCII prefix.
func endOf(prefix string) []byte {
	end := []byte(prefix)
	end[len(end)-1]++
	return end
}
