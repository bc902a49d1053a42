package dgraph

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	// stateLayer lists servers and zeros alike. Its leader is that of the servers'
	// group, as they last reported it.
	stateLayer = "state"
	// zerosLayer lists the zeros, with their own leader.
	zerosLayer = "zeros"
)

// state is a zero's list of members. Each map is keyed by ID.
type state struct {
	answer
	Groups map[string]struct{ Members map[string]member }
	Zeros  map[string]member
}

type member struct {
	Addr   string
	Leader bool
}

func (c *conn) state(ctx context.Context) (state, string, error) {
	s, raw, err := systems.GetJSON[state](ctx, c.http, "/state")
	if err == nil {
		err = s.err()
	}
	return s, raw, err
}

func (c *conn) View(ctx context.Context, layer string) (history.View, error) {
	s, raw, err := c.state(ctx)
	view := history.View{Raw: raw, Leader: leaderOf(s.Groups["1"].Members)}
	list := func(members map[string]member) {
		for id, m := range members {
			addr, _, _ := net.SplitHostPort(m.Addr)
			view.Members = append(view.Members, history.Member{ID: id, Addr: addr, Status: history.Alive})
		}
	}
	list(s.Zeros)
	if layer == zerosLayer {
		view.Leader = leaderOf(s.Zeros)
		return view, err
	}
	for _, group := range s.Groups {
		list(group.Members)
	}
	return view, err
}

// leaderOf returns "" unless exactly one member is marked as the leader.
func leaderOf(members map[string]member) (leader string) {
	for id, m := range members {
		switch {
		case m.Leader && leader != "":
			return ""
		case m.Leader:
			leader = id
		}
	}
	return leader
}

// Serve asks a server for its health, and writes through it. A zero takes no
// writes: it serves if it knows the leader of the zeros.
func (c *conn) Serve(ctx context.Context) error {
	if c.kind == zero {
		s, _, err := c.state(ctx)
		if err == nil && leaderOf(s.Zeros) == "" {
			err = errors.New("the zeros have no leader")
		}
		return err
	}
	_, err := c.http.Do(ctx, http.MethodGet, "/health", nil, nil)
	if _, unhealthy := systems.Status(err, http.StatusServiceUnavailable); unhealthy {
		return errors.New("/health answers 503: the server is not ready")
	}
	if err != nil {
		return err
	}
	if _, err := c.probe(ctx); err != nil {
		return fmt.Errorf("/health answers 200, but a write fails: %w", err)
	}
	return nil
}
