package scylla

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gocql/gocql"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	gossipLayer = "gossip"
	ringLayer   = "ring"
	group0Layer = "group0"

	// noID is what Scylla tells for an ID that it does not have.
	noID = "00000000-0000-0000-0000-000000000000"
)

func (c *conn) View(ctx context.Context, layer string) (history.View, error) {
	switch layer {
	case gossipLayer:
		return c.gossip(ctx)
	case ringLayer:
		return c.ring(ctx)
	}
	return c.raft(ctx)
}

// The positions in upstream's gms::application_state.
const (
	statusState = 0
	hostIDState = 12
)

func (c *conn) gossip(ctx context.Context) (history.View, error) {
	type endpoint struct {
		Addr   string `json:"addrs"`
		Alive  bool   `json:"is_alive"`
		States []struct {
			Key   int    `json:"application_state"`
			Value string `json:"value"`
		} `json:"application_state"`
	}
	endpoints, raw, err := systems.GetJSON[[]endpoint](ctx, c.rest, "/failure_detector/endpoints/")
	if _, unrouted := systems.Status(err, http.StatusNotFound); unrouted {
		return history.View{}, fmt.Errorf("the node tells its gossip only once it has joined: %w", err)
	}
	view := history.View{Raw: raw}
	for _, e := range endpoints {
		var id, status string
		for _, state := range e.States {
			switch state.Key {
			case statusState:
				status, _, _ = strings.Cut(state.Value, ",")
			case hostIDState:
				id = state.Value
			}
		}
		view.Members = append(view.Members, history.Member{ID: id, Addr: e.Addr, Status: gossipStatus(status, e.Alive)})
	}
	return view, err
}

// gossipStatus joins what a node says of itself with the observer's failure detector.
func gossipStatus(status string, alive bool) history.Status {
	switch {
	case status == "LEFT", status == "removed":
		return history.Left
	case status == "removing":
		return history.Leaving
	case status == "shutdown", !alive:
		return history.Down
	case status == "LEAVING":
		return history.Leaving
	case status == "NORMAL":
		return history.Alive
	}
	return history.Joining
}

// pair is an entry of a map, as the REST API writes one.
type pair struct{ Key, Value string }

// ring lists the owners of tokens. A host ID with no tokens is not a member:
// a replaced node can regain its ID long before it owns anything.
func (c *conn) ring(ctx context.Context) (history.View, error) {
	if err := c.running(ctx); err != nil {
		return history.View{}, err
	}
	tokens, _, err := systems.GetJSON[[]pair](ctx, c.rest, "/storage_service/tokens_endpoint")
	if err != nil {
		return history.View{}, err
	}
	hosts, rawHosts, err := systems.GetJSON[[]pair](ctx, c.rest, "/storage_service/host_id")
	if err != nil {
		return history.View{}, err
	}
	joining, _, err := systems.GetJSON[[]string](ctx, c.rest, "/storage_service/nodes/joining")
	if err != nil {
		return history.View{}, err
	}
	leaving, _, err := systems.GetJSON[[]string](ctx, c.rest, "/storage_service/nodes/leaving")
	if err != nil {
		return history.View{}, err
	}
	owned := map[string]int{}
	for _, token := range tokens {
		owned[token.Value]++
	}
	return history.View{
		Members: ringMembers(slices.Sorted(maps.Keys(owned)), hosts, joining, leaving),
		Raw:     fmt.Sprintf("tokens owned: %v\nhost_id: %s\njoining: %v\nleaving: %v", owned, rawHosts, joining, leaving),
	}, nil
}

func ringMembers(owners []string, hosts []pair, joining, leaving []string) (members []history.Member) {
	for _, addr := range owners {
		m := history.Member{Addr: addr, Status: history.Alive}
		if i := slices.IndexFunc(hosts, func(h pair) bool { return h.Key == addr }); i >= 0 {
			m.ID = hosts[i].Value
		}
		switch {
		case slices.Contains(leaving, addr):
			m.Status = history.Leaving
		case slices.Contains(joining, addr):
			m.Status = history.Joining
		}
		members = append(members, m)
	}
	return members
}

// raft is the node's own copy of group 0's configuration, which only CQL tells.
// A Raft server's ID is its host ID.
func (c *conn) raft(ctx context.Context) (view history.View, err error) {
	err = c.cql.do(ctx, func(s *gocql.Session) error {
		var group, id string
		if err := s.Query("SELECT value FROM system.scylla_local WHERE key = 'raft_group0_id'").
			Consistency(gocql.One).WithContext(ctx).Scan(&group); err != nil {
			return fmt.Errorf("look up group 0: %w", err)
		}
		rows := s.Query("SELECT server_id, can_vote FROM system.raft_state WHERE group_id = ? AND disposition = 'CURRENT'", group).
			Consistency(gocql.One).WithContext(ctx).Iter()
		for votes := false; rows.Scan(&id, &votes); {
			view.Members = append(view.Members, history.Member{ID: id, Status: history.Alive, Role: c.role(votes)})
			view.Raw += fmt.Sprintf("%s can_vote=%t\n", id, votes)
		}
		return rows.Close()
	})
	if err == nil && len(view.Members) == 0 {
		err = errors.New("the node has no configuration of group 0")
	}
	if err == nil && since(c.node.Version, raftTopologyRelease) {
		view.Leader, _, err = systems.GetJSON[string](ctx, c.rest, "/raft/leader_host")
		if view.Leader == noID {
			view.Leader = ""
		}
	}
	return view, err
}

// role is empty where a member may rightly be left without a vote.
func (c *conn) role(votes bool) history.Role {
	switch {
	case since(c.node.Version, chosenVotersRelease):
		return ""
	case votes:
		return history.Voter
	}
	return history.Learner
}
