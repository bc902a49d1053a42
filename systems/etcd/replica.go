package etcd

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/history"
)

const markPrefix = "sunder-mark/"

func (c *conn) Mark(ctx context.Context, mark string) error {
	return c.Write(ctx, markPrefix+mark, "")
}

// Digest hashes up to the revision that this member gave the mark. A member that
// skipped a write numbers it differently, and at any one revision would only
// seem to lag. Of compacted revisions HashKV counts just those that are still a
// key's latest, so the hash depends on where the compaction is, but not on how
// far the clean-up has got or on which tombstones a version keeps.
func (c *conn) Digest(ctx context.Context, mark string) (history.Replica, error) {
	found, err := pb.NewKVClient(c).Range(ctx, &pb.RangeRequest{Key: []byte(markPrefix + mark), Serializable: true})
	if err != nil {
		return history.Replica{}, err
	}
	if len(found.Kvs) == 0 {
		return history.Replica{}, errors.New("the mark has not arrived")
	}
	revision := found.Kvs[0].ModRevision
	hash, err := pb.NewMaintenanceClient(c).HashKV(ctx, &pb.HashKVRequest{Revision: revision})
	if err != nil {
		return history.Replica{}, err
	}
	replica := history.Replica{Point: "mark " + mark, Digest: fmt.Sprintf("revision %d with hash %08x", revision, hash.Hash)}
	if hash.CompactRevision > 0 {
		replica.Point += fmt.Sprint(", compacted to ", hash.CompactRevision)
	}
	return replica, nil
}
