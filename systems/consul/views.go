package consul

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

func (c *conn) View(ctx context.Context, layer string) (history.View, error) {
	switch layer {
	case "lan":
		return c.gossip(ctx, "/v1/agent/members")
	case "wan":
		return c.gossip(ctx, "/v1/agent/members?wan=1")
	case "raft":
		return c.raft(ctx)
	}
	return c.catalog(ctx)
}

// Serve is a read that every agent forwards to the leader.
func (c *conn) Serve(ctx context.Context) error {
	_, err := c.do(ctx, http.MethodGet, "/v1/catalog/services?consistent", nil)
	return err
}

func (c *conn) Goroutines(ctx context.Context) ([]byte, error) {
	return c.do(ctx, http.MethodGet, "/debug/pprof/goroutine?debug=2", nil)
}

var serfStatus = map[int]history.Status{0: history.Joining, 1: history.Alive, 2: history.Leaving, 3: history.Left, 4: history.Down}

func (c *conn) gossip(ctx context.Context, path string) (history.View, error) {
	type member struct {
		Name, Addr string
		Status     int
		Tags       struct{ ID string }
	}
	members, raw, err := systems.GetJSON[[]member](ctx, c.agent, path)
	view := history.View{Raw: raw}
	for _, m := range members {
		view.Members = append(view.Members, history.Member{
			ID: m.Tags.ID, Name: strings.TrimSuffix(m.Name, "."+c.datacenter), Addr: m.Addr, Status: serfStatus[m.Status],
		})
	}
	return view, err
}

type raftConfiguration struct{ Servers []raftServer }

type raftServer struct {
	ID, Address   string
	Leader, Voter bool
}

// raft leaves names out: Consul looks them up by address, so they flip when an
// address is reused.
func (c *conn) raft(ctx context.Context) (history.View, error) {
	config, raw, err := systems.GetJSON[raftConfiguration](ctx, c.api, "/v1/operator/raft/configuration?stale")
	view := history.View{Raw: raw}
	for _, s := range config.Servers {
		m := history.Member{ID: s.ID, Status: history.Alive, Role: history.Learner}
		m.Addr, _, _ = net.SplitHostPort(s.Address)
		if s.Voter {
			m.Role = history.Voter
		}
		if s.Leader {
			view.Leader = s.ID
		}
		view.Members = append(view.Members, m)
	}
	if err == nil && view.Leader == c.endpoint.Node.ID {
		view.Term, err = c.leaderTerm(ctx)
	}
	return view, err
}

// leaderTerm returns 0 if the node no longer leads. Only a leader is asked,
// because the answer is large.
func (c *conn) leaderTerm(ctx context.Context) (uint64, error) {
	type self struct {
		Stats struct{ Raft struct{ State, Term string } }
	}
	answer, _, err := systems.GetJSON[self](ctx, c.agent, "/v1/agent/self")
	if err != nil || answer.Stats.Raft.State != "Leader" {
		return 0, err
	}
	return strconv.ParseUint(answer.Stats.Raft.Term, 10, 64)
}

// catalog is the server's own copy of the nodes, with their gossip health checks.
func (c *conn) catalog(ctx context.Context) (history.View, error) {
	type node struct{ ID, Node, Address string }
	type check struct{ Node, CheckID string }
	nodes, raw, err := systems.GetJSON[[]node](ctx, c.api, "/v1/catalog/nodes?stale")
	if err != nil {
		return history.View{}, err
	}
	critical, _, err := systems.GetJSON[[]check](ctx, c.api, "/v1/health/state/critical?stale")
	down := map[string]bool{}
	for _, k := range critical {
		down[k.Node] = down[k.Node] || k.CheckID == "serfHealth"
	}
	view := history.View{Raw: raw}
	for _, n := range nodes {
		if n.Node == leaseNode {
			continue
		}
		m := history.Member{ID: n.ID, Name: n.Node, Addr: n.Address, Status: history.Alive}
		if down[n.Node] {
			m.Status = history.Down
		}
		view.Members = append(view.Members, m)
	}
	return view, err
}
