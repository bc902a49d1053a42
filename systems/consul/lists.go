package consul

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/guarded"
	"github.com/sunder-harness/sunder/workloads"
)

func (c *conn) Transact(ctx context.Context, ops []workloads.ListOp) ([][]int64, error) {
	return guarded.Transact(ctx, listStore{c}, ops)
}

// listStore guards a transaction by the indexes at which its keys last changed.
type listStore struct{ *conn }

func (s listStore) Snapshot(ctx context.Context, entries []guarded.Entry) error {
	var ops []kvOp
	for _, e := range entries {
		// A get of an absent key would fail the whole transaction.
		ops = append(ops, kvOp{Verb: "get-tree", Key: e.Key})
	}
	query := ""
	if s.read != "default" {
		query = "?" + s.read
	}
	body, err := s.sendTxn(ctx, query, ops)
	if err != nil {
		return err
	}
	var answer struct {
		Results []struct {
			KV struct {
				Key string
				entry
			}
		}
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return fmt.Errorf("unexpected answer %q", body)
	}
	for _, r := range answer.Results {
		i := slices.IndexFunc(entries, func(e guarded.Entry) bool { return e.Key == r.KV.Key })
		if i < 0 {
			return fmt.Errorf("unexpected answer %q", body)
		}
		entries[i].Value, entries[i].Version = r.KV.Value, r.KV.ModifyIndex
	}
	return nil
}

func (s listStore) Commit(ctx context.Context, entries []guarded.Entry) error {
	var ops []kvOp
	for _, e := range entries {
		op := kvOp{Verb: "check-index", Key: e.Key, Index: e.Version}
		switch {
		case e.Changed:
			op.Verb, op.Value = "cas", e.Value
		case e.Version == 0:
			op.Verb = "check-not-exists"
		}
		ops = append(ops, op)
	}
	_, err := s.sendTxn(ctx, "", ops)
	// Consul rolls back when a guard fails, and also when it refuses the token.
	if _, rolledBack := systems.Status(err, http.StatusConflict); rolledBack {
		return workloads.Definite(err)
	}
	return err
}
