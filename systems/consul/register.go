package consul

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

type entry struct {
	Value       []byte
	ModifyIndex uint64
}

// get returns the zero entry for an absent key.
func (c *conn) get(ctx context.Context, key string) (entry, error) {
	return c.getAs(ctx, key, c.read)
}

func (c *conn) getAs(ctx context.Context, key, consistency string) (entry, error) {
	path := "/v1/kv/" + key
	if consistency != "default" {
		path += "?" + consistency
	}
	body, err := c.do(ctx, http.MethodGet, path, nil)
	if _, absent := systems.Status(err, http.StatusNotFound); absent {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	var entries []entry
	if err := json.Unmarshal(body, &entries); err != nil || len(entries) != 1 {
		return entry{}, fmt.Errorf("unexpected answer %q", body)
	}
	return entries[0], nil
}

func (c *conn) Read(ctx context.Context, key string) (string, error) {
	e, err := c.get(ctx, key)
	return string(e.Value), err
}

func (c *conn) Write(ctx context.Context, key, value string) error {
	_, err := c.do(ctx, http.MethodPut, "/v1/kv/"+key, []byte(value))
	return err
}

// CompareAndSet reads first, since Consul compares indexes and not values.
func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	e, err := c.get(ctx, key)
	if err != nil || string(e.Value) != old {
		return string(e.Value), workloads.Definite(err)
	}
	answer, err := c.do(ctx, http.MethodPut, fmt.Sprintf("/v1/kv/%s?cas=%d", key, e.ModifyIndex), []byte(value))
	if err != nil || strings.TrimSpace(string(answer)) == "true" {
		return old, err
	}
	// Indexes only rise, and no register is deleted. So a key that has the same
	// index after the refusal as before it had that index all along.
	if now, err := c.getAs(ctx, key, "consistent"); err == nil && now.ModifyIndex == e.ModifyIndex {
		return old, workloads.ErrWronglyRefused
	}
	return old, workloads.Definite(errors.New("the key changed before the write"))
}
