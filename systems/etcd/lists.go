package etcd

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/systems/internal/guarded"
	"github.com/sunder-harness/sunder/workloads"
)

func (c *conn) Transact(ctx context.Context, ops []workloads.ListOp) ([][]int64, error) {
	return guarded.Transact(ctx, listStore{c}, ops)
}

// listStore guards a transaction by the revisions at which its keys last changed.
type listStore struct{ *conn }

func (s listStore) Snapshot(ctx context.Context, entries []guarded.Entry) error {
	if !s.serializable {
		ctx = led(ctx)
	}
	var txn pb.TxnRequest
	for _, e := range entries {
		read := &pb.RangeRequest{Key: []byte(e.Key), Serializable: s.serializable}
		txn.Success = append(txn.Success, &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: read}})
	}
	resp, err := pb.NewKVClient(s.conn).Txn(ctx, &txn)
	if err != nil {
		return err
	}
	if len(resp.Responses) != len(entries) {
		return fmt.Errorf("%d answers to %d reads", len(resp.Responses), len(entries))
	}
	for i, r := range resp.Responses {
		for _, kv := range r.GetResponseRange().GetKvs() {
			entries[i].Value, entries[i].Version = kv.Value, uint64(kv.ModRevision)
		}
	}
	return nil
}

func (s listStore) Commit(ctx context.Context, entries []guarded.Entry) error {
	var txn pb.TxnRequest
	for _, e := range entries {
		txn.Compare = append(txn.Compare, &pb.Compare{
			Key: []byte(e.Key), Target: pb.Compare_MOD, TargetUnion: &pb.Compare_ModRevision{ModRevision: int64(e.Version)},
		})
		if e.Changed {
			put := &pb.PutRequest{Key: []byte(e.Key), Value: e.Value}
			txn.Success = append(txn.Success, &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: put}})
		}
	}
	resp, err := pb.NewKVClient(s.conn).Txn(led(ctx), &txn)
	if err == nil && !resp.Succeeded {
		return workloads.Definite(errors.New("a key changed before the commit"))
	}
	return err
}
