package consul

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"github.com/sunder-harness/sunder/systems"
)

func (c *conn) ReadLocal(ctx context.Context, key string) (string, error) {
	e, err := c.getAs(ctx, key, "stale")
	return string(e.Value), err
}

func (c *conn) TakeBackup(ctx context.Context, _ string) ([]byte, error) {
	return c.do(ctx, http.MethodGet, "/v1/snapshot", nil)
}

func (c *conn) Restore(ctx context.Context, b systems.Backup) error {
	_, err := c.do(ctx, http.MethodPut, "/v1/snapshot", b.Data)
	return err
}

// Force writes peers.json, which a server takes in and deletes when it starts.
func (c *conn) Force(_ context.Context, l systems.Launch) ([]systems.File, error) {
	type peer struct {
		ID      string `json:"id"`
		Address string `json:"address"`
	}
	var peers []peer
	for _, m := range l.Members {
		if m.Kind == server {
			peers = append(peers, peer{m.ID, fmt.Sprintf("%s:%d", m.Addr, rpcPort)})
		}
	}
	data, err := json.Marshal(peers)
	return []systems.File{{Path: path.Join(l.DataDir, "raft", "peers.json"), Data: data}}, err
}
