package consul

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"

	"github.com/sunder-harness/sunder/systems"
)

func (c *conn) Add(ctx context.Context, set string, element int64) error {
	return c.Write(ctx, fmt.Sprintf("set/%s/%d", set, element), "")
}

func (c *conn) Elements(ctx context.Context, set string) ([]int64, error) {
	body, err := c.do(ctx, http.MethodGet, "/v1/kv/set/"+set+"/?keys&consistent", nil)
	if _, empty := systems.Status(err, http.StatusNotFound); empty {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var keys []string
	if err := json.Unmarshal(body, &keys); err != nil {
		return nil, err
	}
	elements := make([]int64, len(keys))
	for i, key := range keys {
		elements[i], err = strconv.ParseInt(path.Base(key), 10, 64)
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}
