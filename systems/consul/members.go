package consul

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func (c *conn) Leave(ctx context.Context) error {
	_, err := c.agent.Do(ctx, http.MethodPut, "/v1/agent/leave", nil, nil)
	return err
}

// Remove is force-leave. That only starts a rumour, so the removal counts once
// the leader has acted on it.
func (c *conn) Remove(ctx context.Context, m history.Member) error {
	return c.forceLeave(ctx, m, false)
}

// Prune is force-leave with -prune, which also erases the member from the gossip lists.
func (c *conn) Prune(ctx context.Context, m history.Member) error { return c.forceLeave(ctx, m, true) }

func (c *conn) forceLeave(ctx context.Context, m history.Member, prune bool) error {
	var query string
	if prune {
		query = "?prune"
	}
	lan, err := c.View(ctx, "lan")
	if err != nil {
		return workloads.Definite(err)
	}
	for _, known := range lan.Members {
		switch {
		case known.ID != m.ID || known.Status == history.Left && !prune:
		case known.Status == history.Alive:
			return workloads.Definite(fmt.Errorf("force-leave is for failed members, and %s is still listed alive", known.Name))
		default:
			if _, err := c.api.Do(ctx, http.MethodPut, "/v1/agent/force-leave/"+url.PathEscape(known.Name)+query, nil, nil); err != nil {
				return err
			}
		}
	}
	for {
		config, _, err := systems.GetJSON[raftConfiguration](ctx, c.api, "/v1/operator/raft/configuration")
		if err != nil {
			// Not definite, whatever the error: the rumour is out.
			return errors.New(err.Error())
		}
		if !slices.ContainsFunc(config.Servers, func(s raftServer) bool { return s.ID == m.ID }) {
			return nil
		}
		if pause.For(ctx, 500*time.Millisecond) != nil {
			return fmt.Errorf("%s is still a Raft peer", m.Name)
		}
	}
}
