package consul

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const tokenHeader = "X-Consul-Token"

type conn struct {
	*adapter
	endpoint systems.Endpoint
	api      *systems.HTTP
	// agent asks about the agent itself. Its token needs no server, so an agent
	// that is cut off still tells whom it knows, and does not answer with an empty list.
	agent *systems.HTTP
}

func (a *adapter) Connect(e systems.Endpoint) systems.Conn {
	if a.authority == nil {
		api := e.HTTP(httpPort)
		return &conn{adapter: a, endpoint: e, api: api, agent: api}
	}
	// Only the observer and the operator can run commands.
	token := a.management
	if e.Run == nil {
		token = a.tokenOf(clientUser).SecretID
	}
	api := a.authority.HTTP(e, httpsPort)
	return &conn{adapter: a, endpoint: e, api: api.With(tokenHeader, token), agent: api.With(tokenHeader, a.recovery)}
}

func (c *conn) Close() error {
	c.api.Close()
	return nil
}

func (c *conn) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	answer, err := c.api.Do(ctx, method, path, nil, body)
	return answer, classify(err)
}

// query decodes the answer to a GET, and returns the index of the last change to it.
func (c *conn) query(ctx context.Context, path string, answer any) (int64, error) {
	body, header, err := c.api.Exchange(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return 0, classify(err)
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return 0, fmt.Errorf("read the answer to %s: %w", path, err)
	}
	return strconv.ParseInt(header.Get("X-Consul-Index"), 10, 64)
}

// refusals mean that the request never reached a leader's log.
var refusals = []string{"No cluster leader", "not found in server lookup mapping", "failed to get conn"}

func classify(err error) error {
	// Tokens are checked first. A server that has not yet replayed its log knows none.
	if _, forbidden := systems.Status(err, http.StatusForbidden); forbidden {
		return workloads.Definite(err)
	}
	if status, ok := systems.Status(err, http.StatusInternalServerError); ok {
		for _, refusal := range refusals {
			if strings.Contains(status.Body, refusal) {
				return workloads.Definite(err)
			}
		}
	}
	return err
}
