package scylla

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func (c *conn) Identify(ctx context.Context) (string, error) {
	// Before 5.2, a successor exchanges its first ID for its predecessor's as it joins.
	if !since(c.node.Version, group0Release) {
		if err := c.normal(ctx); err != nil {
			return "", fmt.Errorf("the host ID may still change: %w", err)
		}
	}
	id, _, err := systems.GetJSON[string](ctx, c.rest, "/storage_service/hostid/local")
	if err == nil && id == noID {
		return "", errors.New("the node has no host ID yet")
	}
	return id, err
}

// normal returns an error unless the node is a working member.
func (c *conn) normal(ctx context.Context) error {
	if err := c.running(ctx); err != nil {
		return err
	}
	mode, err := c.mode(ctx)
	if err == nil && mode != "NORMAL" {
		return fmt.Errorf("%s is %s", c.node.Name, mode)
	}
	return err
}

func (c *conn) mode(ctx context.Context) (string, error) {
	mode, _, err := systems.GetJSON[string](ctx, c.rest, "/storage_service/operation_mode")
	return mode, err
}

func (c *conn) Drain(ctx context.Context) error { return c.command(ctx, "drain") }

// Leave is a decommission, which answers once the node's data has moved.
func (c *conn) Leave(ctx context.Context) error {
	if mode, err := c.mode(ctx); err != nil || mode == "DECOMMISSIONED" {
		return workloads.Definite(err)
	}
	return c.command(ctx, "decommission")
}

// Remove is removenode. That refuses a member that has left, so one that is in
// neither the ring nor group 0 is taken as removed.
func (c *conn) Remove(ctx context.Context, m history.Member) error {
	id, err := c.removable(ctx, m)
	if id == "" {
		return workloads.Definite(err)
	}
	return c.command(ctx, "remove_node?host_id="+url.QueryEscape(id))
}

// removable returns the host ID under which the member is still to be removed, if it is.
func (c *conn) removable(ctx context.Context, m history.Member) (id string, err error) {
	// A node that is starting or drained has a ring that proves nothing.
	if err := c.normal(ctx); err != nil {
		return "", err
	}
	// The harness lacks the ID of a member that died before it could tell it.
	is := func(k history.Member) bool {
		if k.ID == "" || m.ID == "" {
			return k.Addr == m.Addr
		}
		return k.ID == m.ID
	}
	var listed, alive bool
	id = m.ID
	for _, layer := range c.Rules().Layers {
		view, err := c.View(ctx, layer.Name)
		if err != nil {
			return "", err
		}
		i := slices.IndexFunc(view.Members, is)
		if i < 0 {
			continue
		}
		known := view.Members[i]
		if layer.Name == gossipLayer {
			alive = known.Status == history.Alive
			continue
		}
		listed, id = true, cmp.Or(id, known.ID)
	}
	switch {
	case !listed:
		return "", nil
	case alive:
		return "", fmt.Errorf("removenode is for dead members, and %s is still listed alive", m.Name)
	case id == "":
		return "", fmt.Errorf("the host ID of %s is not known", m.Name)
	}
	return id, nil
}

// command's errors leave the outcome unknown, since a change can fail halfway.
func (c *conn) command(ctx context.Context, request string) error {
	_, err := c.rest.Do(ctx, http.MethodPost, "/storage_service/"+request, nil, nil)
	return err
}
