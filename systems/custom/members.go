package custom

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
)

const serveCall = "serve"

func about(f string, m history.Member) driver.Request {
	return driver.Request{F: f, Member: &driver.Member{ID: m.ID, Name: m.Name, Address: m.Addr, Learner: m.Role == history.Learner}}
}

// serveOf returns nil for a service that has only its health check. The file's own
// request is for the services of the main group.
func (d *description) serveOf(r *role) *request {
	if r.Serve != nil || r.service != nil && r.Group != d.Roles[0].Group {
		return r.Serve
	}
	return d.Serve
}

func (c *conn) Serve(ctx context.Context) error {
	r := c.roleOf(c.endpoint.Node.Kind)
	if request := c.serveOf(r); request != nil {
		return c.tell(ctx, request, driver.Request{F: serveCall})
	}
	image, _ := c.imageOf(r)
	check, ok := r.service.Check(image)
	if !ok {
		return nil
	}
	_, err := c.run(ctx, check, func(err error) error {
		return c.abort(c.errorAtService(r.service, fmt.Errorf("the health check of %s cannot run: %w", r.Name, err)))
	})
	return err
}

func (c *conn) Prepare(ctx context.Context) error {
	return c.tell(ctx, &c.Setup.request, driver.Request{F: "setup"})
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

func (c *conn) Prune(ctx context.Context, m history.Member) error {
	return c.tell(ctx, c.file.Prune, about("prune", m))
}

func (c *conn) MoveLeader(ctx context.Context, to history.Member) error {
	return c.tell(ctx, c.file.MoveLeader, about("move-leader", to))
}
