package consul

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// newSession has the shortest life that Consul allows. It has no health checks
// and next to no lock delay, which would only keep the locks idle.
const newSession = `{"TTL": "%v", "LockDelay": "1ms", "NodeChecks": [], "Checks": []}`

// OpenLease promises no term: a session also ends when its node leaves the catalog.
func (c *conn) OpenLease(ctx context.Context) (string, time.Duration, error) {
	id, err := c.createSession(ctx, fmt.Appendf(nil, newSession, c.timers.session))
	return id, 0, err
}

func (c *conn) createSession(ctx context.Context, request []byte) (string, error) {
	body, err := c.do(ctx, http.MethodPut, "/v1/session/create", request)
	if err != nil {
		return "", err
	}
	var session struct{ ID string }
	err = json.Unmarshal(body, &session)
	return session.ID, err
}

func (c *conn) Acquire(ctx context.Context, lock, lease string) (int64, error) {
	return c.transact(ctx, kvOp{Verb: "lock", Key: "lock/" + lock, Session: lease})
}

// WriteLocked writes a new value each time, since Consul gives a write that
// changes nothing no new index.
func (c *conn) WriteLocked(ctx context.Context, lock, lease string) (int64, error) {
	return c.transact(ctx,
		kvOp{Verb: "check-session", Key: "lock/" + lock, Session: lease},
		kvOp{Verb: "set", Key: "locked/" + lock, Value: fmt.Append(nil, lease, time.Now().UnixNano())},
	)
}

// Release unlocks through the log first. Destroying a session that the leader
// does not know of succeeds without going through it.
func (c *conn) Release(ctx context.Context, lock, lease string) error {
	if _, err := c.transact(ctx, kvOp{Verb: "unlock", Key: "lock/" + lock, Session: lease}); err != nil {
		return err
	}
	// A session that is left over holds nothing, and expires.
	_, _ = c.do(ctx, http.MethodPut, "/v1/session/destroy/"+lease, nil)
	return nil
}

type kvOp struct {
	Verb, Key string
	Session   string `json:",omitempty"`
	Value     []byte `json:",omitempty"`
	Index     uint64 `json:",omitempty"`
}

func (c *conn) sendTxn(ctx context.Context, query string, ops []kvOp) ([]byte, error) {
	request := make([]struct{ KV kvOp }, len(ops))
	for i, op := range ops {
		request[i].KV = op
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, http.MethodPut, "/v1/txn"+query, body)
}

// transact returns the index of the last operation, or 0 if all were rolled back.
func (c *conn) transact(ctx context.Context, ops ...kvOp) (int64, error) {
	body, err := c.sendTxn(ctx, "", ops)
	if status, rolledBack := systems.Status(err, http.StatusConflict); rolledBack {
		// A refused token says nothing about who holds the lock.
		if strings.Contains(status.Body, "Permission denied") {
			return 0, workloads.Definite(err)
		}
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	var answer struct{ Results []struct{ KV entry } }
	if err := json.Unmarshal(body, &answer); err != nil || len(answer.Results) != len(ops) {
		return 0, fmt.Errorf("unexpected answer %q", body)
	}
	return int64(answer.Results[len(ops)-1].KV.ModifyIndex), nil
}
