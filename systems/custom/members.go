package custom

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
)

const serveCall = "serve"

func about(f string, m history.Member) driver.Request {
	return driver.Request{F: f, Member: &driver.Member{ID: m.ID, Name: m.Name, Address: m.Addr, Learner: m.Role == history.Learner}}
}

func (c *conn) Serve(ctx context.Context) error {
	return c.tell(ctx, c.file.Serve, driver.Request{F: serveCall})
}

func (c *conn) Identify(ctx context.Context) (string, error) {
	id, err := c.value(ctx, c.file.Identify, driver.Request{F: "identify"})
	if err == nil && id == "" {
		err = errors.New("the node has no ID yet")
	}
	return id, err
}

func (c *conn) Announce(ctx context.Context, m history.Member) (string, error) {
	id, err := c.value(ctx, c.Join, about("join", m))
	if id == "" {
		id = m.ID
	}
	return id, err
}

func (c *conn) Promote(ctx context.Context, m history.Member) error {
	return c.tell(ctx, c.file.Promote, about("promote", m))
}

func (c *conn) Readdress(ctx context.Context, m history.Member) error {
	return c.tell(ctx, c.file.Readdress, about("readdress", m))
}

func (c *conn) Leave(ctx context.Context) error {
	return c.tell(ctx, c.file.Leave, driver.Request{F: "leave"})
}

func (c *conn) Remove(ctx context.Context, m history.Member) error {
	return c.tell(ctx, c.file.Remove, about("remove", m))
}

func (c *conn) MoveLeader(ctx context.Context, to history.Member) error {
	return c.tell(ctx, c.file.MoveLeader, about("move-leader", to))
}
