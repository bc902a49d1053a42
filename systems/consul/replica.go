package consul

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/history"
)

const markPrefix = "sunder-mark/"

func (c *conn) Mark(ctx context.Context, mark string) error {
	return c.Write(ctx, markPrefix+mark, "")
}

// Digest reads the server's own copy of every key, in one piece. Consul keeps no
// past, and a session that expires after the mark changes a key, so the point is
// the last index that wrote or deleted one.
func (c *conn) Digest(ctx context.Context, mark string) (history.Replica, error) {
	// Only these fields are digested, so that versions may spell the answer differently.
	var entries []struct {
		Key, Session, Value                 string
		CreateIndex, ModifyIndex, LockIndex uint64
	}
	last, err := c.query(ctx, "/v1/kv/?recurse&stale", &entries)
	if err != nil {
		return history.Replica{}, err
	}
	var marked uint64
	hash := sha256.New()
	for _, e := range entries {
		if e.Key == markPrefix+mark {
			marked = e.ModifyIndex
		}
		fmt.Fprintf(hash, "%q %q %q %d %d %d\n", e.Key, e.Session, e.Value, e.CreateIndex, e.ModifyIndex, e.LockIndex)
	}
	if marked == 0 {
		return history.Replica{}, errors.New("the mark has not arrived")
	}
	return history.Replica{
		Point:  fmt.Sprintf("mark %s, index %d", mark, last),
		Digest: fmt.Sprintf("%d keys with hash %x", len(entries), hash.Sum(nil)[:6]),
	}, nil
}
