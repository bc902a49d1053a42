package etcd

import (
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

func (c *conn) Apply(ctx context.Context, parts []history.Part) (workloads.Answer, error) {
	answer := workloads.Answer{Parts: slices.Clone(parts)}
	txn, body := &pb.TxnRequest{}, answer.Parts
	if check := parts[0]; check.F == history.Check {
		txn.Compare, body = []*pb.Compare{holds(check.Key, check.Value)}, body[1:]
		txn.Failure = []*pb.RequestOp{requestOf(history.Part{F: history.Read, Key: check.Key})}
	}
	for _, p := range body {
		txn.Success = append(txn.Success, requestOf(p))
	}
	resp, err := c.send(led(ctx), txn)
	if err != nil {
		return workloads.Answer{}, outOfRange(err)
	}
	answer.Revision = resp.Header.Revision
	if !resp.Succeeded {
		answer.Refused, answer.Found = true, valueOf(resp.Responses[0].GetResponseRange())
		return answer, nil
	}
	for i, r := range resp.Responses {
		body[i].Deleted = r.GetResponseDeleteRange().GetDeleted() > 0
		if kvs := r.GetResponseRange().GetKvs(); len(kvs) > 0 {
			body[i].Value, body[i].Written = string(kvs[0].Value), kvs[0].ModRevision
		}
	}
	return answer, nil
}

// holds compares a key with a value, or with being absent.
func holds(key, value string) *pb.Compare {
	if value == "" {
		return &pb.Compare{Key: []byte(key), Target: pb.Compare_VERSION, TargetUnion: &pb.Compare_Version{}}
	}
	return &pb.Compare{Key: []byte(key), Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: []byte(value)}}
}

func requestOf(p history.Part) *pb.RequestOp {
	key := []byte(p.Key)
	switch p.F {
	case history.Write:
		return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: []byte(p.Value)}}}
	case history.Delete:
		return &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key}}}
	}
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: key, Revision: p.At}}}
}

// send gives a lone request its own call, which takes another path through the
// server than a transaction does, and answers as a transaction would.
func (c *conn) send(ctx context.Context, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
	kv := pb.NewKVClient(c)
	if len(txn.Compare) > 0 || len(txn.Success) != 1 {
		return kv.Txn(ctx, txn)
	}
	result := &pb.ResponseOp{}
	resp := &pb.TxnResponse{Succeeded: true, Responses: []*pb.ResponseOp{result}}
	switch request := txn.Success[0]; {
	case request.GetRequestPut() != nil:
		r, err := kv.Put(ctx, request.GetRequestPut())
		resp.Header = r.GetHeader()
		return resp, err
	case request.GetRequestDeleteRange() != nil:
		r, err := kv.DeleteRange(ctx, request.GetRequestDeleteRange())
		resp.Header, result.Response = r.GetHeader(), &pb.ResponseOp_ResponseDeleteRange{ResponseDeleteRange: r}
		return resp, err
	default:
		r, err := kv.Range(ctx, request.GetRequestRange())
		resp.Header, result.Response = r.GetHeader(), &pb.ResponseOp_ResponseRange{ResponseRange: r}
		return resp, err
	}
}

// outOfRange marks the errors with which etcd rejects a whole request for a revision in it.
func outOfRange(err error) error {
	switch {
	case is(err, rpctypes.ErrGRPCCompacted):
		return &workloads.CompactedError{}
	case is(err, rpctypes.ErrGRPCFutureRev):
		return workloads.Definite(err)
	}
	return err
}

// Compact returns when the member has really dropped the old revisions.
func (c *conn) Compact(ctx context.Context, revision int64) error {
	_, err := pb.NewKVClient(c).Compact(led(ctx), &pb.CompactionRequest{Revision: revision, Physical: true})
	return outOfRange(err)
}

func (c *conn) Defragment(ctx context.Context) error {
	_, err := pb.NewMaintenanceClient(c).Defragment(ctx, &pb.DefragmentRequest{})
	return err
}
