package consul

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	// serviceName is that of all the workload's services, so that one query lists them.
	serviceName = "sunder"
	// newService has a check whose TTL outlasts any run, so that only a client changes its status.
	newService = `{"Name": "` + serviceName + `", "ID": %q, "Tags": [%q], "Check": {"TTL": "1000h", "Status": "passing"}}`
	// fullSync is the longest that anti-entropy takes in a cluster of up to 128 agents: a
	// minute, up to another as its stagger, and up to half a minute for one retry.
	fullSync = 150 * time.Second
	// queryWait bounds a blocking query. The client's other requests wait for it.
	queryWait = time.Second
)

type service struct {
	ID, Service string
	Tags        []string
}

type healthCheck struct{ CheckID, ServiceID, Status string }

// state words a service's version, and the status of those of the checks that are its own.
func (s service) state(checks []healthCheck) string {
	words := slices.Clone(s.Tags)
	for _, check := range checks {
		if check.ServiceID == s.ID {
			words = append(words, check.Status)
		}
	}
	if len(words) == len(s.Tags) {
		words = append(words, "unchecked")
	}
	return strings.Join(words, " ")
}

func (c *conn) Register(ctx context.Context, service, version string) error {
	_, err := c.do(ctx, http.MethodPut, "/v1/agent/service/register", fmt.Appendf(nil, newService, service, version))
	return err
}

func (c *conn) SetHealth(ctx context.Context, service string, passing bool) error {
	verb := "fail"
	if passing {
		verb = "pass"
	}
	return c.changeIfHeld(ctx, "/v1/agent/check/"+verb+"/service:"+service)
}

func (c *conn) Deregister(ctx context.Context, service string) error {
	return c.changeIfHeld(ctx, "/v1/agent/service/deregister/"+service)
}

// changeIfHeld goes by the answer's text, since older versions give it the status 500.
func (c *conn) changeIfHeld(ctx context.Context, path string) error {
	answer, err := c.do(ctx, http.MethodPut, path, nil)
	for _, absent := range []string{"Unknown service", "Unknown check", "does not exist", "does not have associated TTL"} {
		if strings.Contains(string(answer), absent) {
			return nil
		}
	}
	return err
}

func (c *conn) ReadAgent(ctx context.Context) (workloads.Listing, string, time.Duration, error) {
	services, _, err := systems.GetJSON[map[string]service](ctx, c.api, "/v1/agent/services")
	if err != nil {
		return nil, "", 0, classify(err)
	}
	checks, _, err := systems.GetJSON[map[string]healthCheck](ctx, c.api, "/v1/agent/checks")
	name, held := c.endpoint.Node.Name, workloads.Listing{}
	for _, s := range services {
		if s.Service == serviceName {
			held[name+"/"+s.ID] = s.state(slices.Collect(maps.Values(checks)))
		}
	}
	return held, name, fullSync, classify(err)
}

// ReadCatalog leaves out the agents that gossip has found dead. Consul keeps their services for days, as failing.
func (c *conn) ReadCatalog(ctx context.Context, after int64) (workloads.Listing, int64, error) {
	var entries []struct {
		Node    struct{ Node string }
		Service service
		Checks  []healthCheck
	}
	index, err := c.query(ctx, fmt.Sprintf("/v1/health/service/%s?consistent&index=%d&wait=%v", serviceName, after, queryWait), &entries)
	listed := workloads.Listing{}
	for _, e := range entries {
		if !slices.Contains(e.Checks, healthCheck{CheckID: "serfHealth", Status: "critical"}) {
			listed[e.Node.Node+"/"+e.Service.ID] = e.Service.state(e.Checks)
		}
	}
	return listed, index, err
}
