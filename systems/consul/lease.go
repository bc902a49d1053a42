package consul

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	leasePrefix = "lease/"
	// leaseNode is a node of the catalog that has no agent. A session ends with its
	// node, so one on a real agent would promise nothing once that agent is cut off.
	leaseNode = "sunder-leases"
	// leaseSession has no health checks, so that only its TTL can end it.
	leaseSession = `{"Node": %q, "TTL": "%v", "Behavior": "delete", "LockDelay": "1ms", "NodeChecks": [], "Checks": []}`
)

// GrantLease registers the node every time, since a restore may have taken it away.
func (c *conn) GrantLease(ctx context.Context) (string, time.Duration, error) {
	node := fmt.Appendf(nil, `{"Node": %q, "Address": "127.0.0.1"}`, leaseNode)
	if _, err := c.do(ctx, http.MethodPut, "/v1/catalog/register", node); err != nil {
		return "", 0, workloads.Definite(err)
	}
	id, err := c.createSession(ctx, fmt.Appendf(nil, leaseSession, leaseNode, c.timers.session))
	return id, c.timers.session, err
}

func (c *conn) AttachKey(ctx context.Context, lease string) (bool, error) {
	index, err := c.transact(ctx, kvOp{Verb: "lock", Key: leasePrefix + lease, Session: lease})
	return index > 0, err
}

func (c *conn) RenewLease(ctx context.Context, lease string) (bool, error) {
	_, err := c.do(ctx, http.MethodPut, "/v1/session/renew/"+lease, nil)
	if _, gone := systems.Status(err, http.StatusNotFound); gone {
		return false, nil
	}
	return err == nil, err
}

func (c *conn) HasKey(ctx context.Context, lease string) (bool, error) {
	e, err := c.getAs(ctx, leasePrefix+lease, "consistent")
	return e.ModifyIndex > 0, err
}
