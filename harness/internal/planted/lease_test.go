package planted_test

import (
	"context"
	"fmt"
	"time"
)

const leases = "workload: lease\nsteps: [{wait: 2s}, {kill: n3, for: 300ms}]\n"

func (c *conn) GrantLease(ctx context.Context) (string, time.Duration, error) {
	answer, err := c.ask(ctx, request{F: "grant-lease"})
	return answer.Value, leaseTerm, err
}

func (c *conn) useLease(ctx context.Context, f, lease string) (bool, error) {
	answer, err := c.ask(ctx, request{F: f, Lease: lease})
	return !answer.Refused, err
}

func (c *conn) AttachKey(ctx context.Context, lease string) (bool, error) {
	return c.useLease(ctx, "attach", lease)
}

func (c *conn) RenewLease(ctx context.Context, lease string) (bool, error) {
	return c.useLease(ctx, "renew", lease)
}

func (c *conn) HasKey(ctx context.Context, lease string) (bool, error) {
	return c.useLease(ctx, "has-key", lease)
}

func (d *data) serveLease(r request) response {
	switch {
	case r.F == "grant-lease":
		r.Lease = fmt.Sprint("lease", len(d.leases))
	case time.Now().After(d.leases[r.Lease]):
		return response{Refused: true}
	case r.F != "renew":
		return response{}
	}
	d.leases[r.Lease] = time.Now().Add(leaseTerm)
	return response{Value: r.Lease}
}

// lasts gives the leases that are granted or renewed another term than the promised one.
func (c condition) lasts(term time.Duration) defect {
	return c.alters(func(h *hub, _ request, answer *response) {
		if !answer.Refused {
			h.leases[answer.Value] = time.Now().Add(term)
		}
	})
}

var leaseDefects = []planted{
	{"renewals are acknowledged and not done", leases, is("renew").ignored(), "lease/revoked-early", "renewed in time"},
	{"a lease gets a part of its term", leases, is("grant-lease").lasts(leaseTerm / 10), "lease/revoked-early", ""},
	{"some leases never expire", leases, is("grant-lease").and(every(5)).lasts(time.Hour), "lease/never-expired", "nobody had renewed it"},
	{"a new member has the keys of expired leases", leases, is("has-key").and(via("n4"), closing).ignored(), "lease/key-returned", "on n4"},
	{"no defect: leases last for two terms", leases, is("grant-lease", "renew").lasts(2 * leaseTerm), "pass", ""},
	{"no defect: leases expire while renewals fail", leases, is("renew").and(via("n2"), healed.not()).fails("no leader"), "pass", ""},
}
