package consul

import (
	"context"
	"net/http"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

type conn struct {
	*adapter
	endpoint systems.Endpoint
	api      *systems.HTTP
}

func (a *adapter) Connect(e systems.Endpoint) systems.Conn {
	return &conn{adapter: a, endpoint: e, api: e.HTTP(httpPort)}
}

func (c *conn) Close() error {
	c.api.Close()
	return nil
}

func (c *conn) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	answer, err := c.api.Do(ctx, method, path, nil, body)
	return answer, classify(err)
}

// refusals mean that the request never reached a leader's log.
var refusals = []string{"No cluster leader", "not found in server lookup mapping", "failed to get conn"}

func classify(err error) error {
	if status, ok := systems.Status(err, http.StatusInternalServerError); ok {
		for _, refusal := range refusals {
			if strings.Contains(status.Body, refusal) {
				return workloads.Definite(err)
			}
		}
	}
	return err
}
