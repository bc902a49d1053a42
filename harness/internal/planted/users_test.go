package planted_test

import (
	"context"

	"github.com/sunder-harness/sunder/history"
)

const users = "workload: users\nsteps: [{wait: 1s}, {kill: n3, for: 300ms}]\n"

func (c *conn) AddUser(ctx context.Context, user string) error {
	return c.tell(ctx, request{F: "add-user", Key: user})
}

func (c *conn) RevokeRole(ctx context.Context, user string) error {
	return c.tell(ctx, request{F: "revoke-role", Key: user})
}

func (c *conn) ReadAs(ctx context.Context, user, owner string) (bool, error) {
	answer, err := c.ask(ctx, request{F: "try", Key: user, Value: owner})
	return !answer.Refused, err
}

func (c *conn) WriteAs(ctx context.Context, user, owner string) (bool, error) {
	return c.ReadAs(ctx, user, owner)
}

func (d *data) serveUser(r request) response {
	if r.F == "try" {
		return response{Refused: r.Key != r.Value || !d.hasRole[r.Key]}
	}
	d.hasRole[r.Key] = r.F == "add-user"
	return response{}
}

func denied(*hub, request) response { return response{Refused: true} }

var userDefects = []planted{
	{"a new member denies all users", users, is("try").and(via("n4")).instead(denied), "access/wrongly-denied", "n4 denied"},
	{"a member misses the revoke of a user's role", users, is("try").and(via("n2")).instead(func(_ *hub, r request) response {
		return response{Refused: r.Key != r.Value}
	}), "access/allowed-after-revoke", "n2 allowed"},
	{"a restarted member lets users at any key", users, is("try").and(restarted).ignored(), "access/never-granted", "n3 allowed"},
	{"no defect: a user's revoke is done and not answered", users, is("revoke-role").and(since(history.PhaseFaults), once).alters(func(_ *hub, _ request, answer *response) {
		answer.withheld = true
	}), "pass", ""},
}
