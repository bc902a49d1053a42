package planted_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	services = "workload: services\nsteps: [{wait: 1s}, {kill: n3, for: 300ms}]\n"
	// syncPeriod is the longest that the stand-in's catalog may lag.
	syncPeriod = 3 * time.Second
)

func (c *conn) Register(ctx context.Context, service, version string) error {
	return c.tell(ctx, request{F: "register", Key: service, Value: version})
}

func (c *conn) SetHealth(ctx context.Context, service string, passing bool) error {
	return c.tell(ctx, request{F: "set-health", Key: service, Value: fmt.Sprint(passing)})
}

func (c *conn) Deregister(ctx context.Context, service string) error {
	return c.tell(ctx, request{F: "deregister", Key: service})
}

func (c *conn) ReadAgent(ctx context.Context) (workloads.Listing, string, time.Duration, error) {
	answer, err := c.ask(ctx, request{F: "read-agent"})
	return answer.Services, c.endpoint.Node.Name, syncPeriod, err
}

func (c *conn) ReadCatalog(ctx context.Context, _ int64) (workloads.Listing, int64, error) {
	answer, err := c.ask(ctx, request{F: "read-catalog"})
	return answer.Services, answer.Number, err
}

// serveServices keeps one listing, which is both the agents' and the catalog's.
func (d *data) serveServices(r request) response {
	key := r.via.Name + "/" + r.Key
	switch version, _, _ := strings.Cut(d.services[key], " "); {
	case r.F == "read-catalog":
		return response{Services: maps.Clone(d.services), Number: d.revision}
	case r.F == "read-agent":
		own := maps.Clone(d.services)
		maps.DeleteFunc(own, func(other, _ string) bool { return !strings.HasPrefix(other, key) })
		return response{Services: own}
	case r.F == "register":
		d.services[key] = r.Value
	case r.F == "deregister":
		delete(d.services, key)
	case version != "":
		d.services[key] = version + " " + r.Value
	}
	d.revision++
	return response{}
}

// catalogs spoils the catalog's listing, and gives that an index of its own.
func (c condition) catalogs(spoil func(workloads.Listing)) defect {
	return is("read-catalog").and(c).alters(func(_ *hub, _ request, answer *response) {
		spoil(answer.Services)
		answer.Number += 1 << 30
	})
}

var serviceDefects = []planted{
	{"the catalog keeps a service that was deregistered", services, healed.catalogs(func(l workloads.Listing) { l["n2/old"] = "v0" }), "catalog/ghost", "absent on its agent"},
	{"the catalog keeps the service of an agent that is gone", services, healed.catalogs(func(l workloads.Listing) { l["n9/s0"] = "v0" }), "catalog/ghost", "no agent of that name"},
	{"the catalog loses its services", services, healed.catalogs(func(l workloads.Listing) { clear(l) }), "catalog/missing", "absent in the catalog"},
	{"the catalog has the wrong health", services, healed.catalogs(func(l workloads.Listing) {
		for key := range l {
			l[key] += " unknown"
		}
	}), "catalog/out-of-date", ""},
	{"a deregistration leaves the catalog's index", services, is("deregister").alters(func(h *hub, _ request, _ *response) { h.revision-- }), "catalog/index-unchanged", ""},
	{"no defect: the catalog is put right by a late sync", services, since(history.PhaseFinal).and(func(h *hub, _ request) bool {
		h.counts["late"]++
		return h.counts["late"] < 30
	}).catalogs(func(l workloads.Listing) { clear(l) }), "pass", ""},
}
