package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	machinesPath = "/fleet/v1/machines"
	registryPath = "/v2/keys/_coreos.com/fleet"
)

type conn struct {
	node        history.Identity
	fleet, etcd *systems.HTTP
}

func (*adapter) Connect(e systems.Endpoint) systems.Conn {
	return &conn{node: e.Node, fleet: e.HTTP(apiPort), etcd: e.HTTP(clientPort)}
}

func (c *conn) Close() error {
	c.fleet.Close()
	c.etcd.Close()
	return nil
}

// Serve asks fleetd, which answers once it is admitted, and then etcd's leader:
// fleetd's own reads stop at the etcd beside it.
func (c *conn) Serve(ctx context.Context) error {
	if _, err := c.fleet.Do(ctx, http.MethodGet, machinesPath, nil, nil); err != nil {
		return err
	}
	_, err := c.Read(ctx, "probe")
	return err
}

func (c *conn) View(ctx context.Context, layer string) (history.View, error) {
	if layer == registryLayer {
		return c.registry(ctx)
	}
	// One page holds a hundred machines, which is more than a run has.
	type page struct {
		Machines []struct{ ID, PrimaryIP string }
	}
	answer, raw, err := systems.GetJSON[page](ctx, c.fleet, machinesPath)
	view := history.View{Raw: raw}
	for _, m := range answer.Machines {
		view.Members = append(view.Members, history.Member{ID: m.ID, Addr: m.PrimaryIP, Status: history.Alive})
	}
	return view, err
}

// registry reads the machines and the engine's lease from the node's own etcd.
func (c *conn) registry(ctx context.Context) (history.View, error) {
	machines, raw, err := c.get(ctx, registryPath+"/machines?recursive=true")
	if err != nil {
		return history.View{}, err
	}
	view := history.View{Raw: raw}
	// A machine's directory outlives its object, which is what expires.
	for _, dir := range machines.Nodes {
		for _, entry := range dir.Nodes {
			if path.Base(entry.Key) != "object" {
				continue
			}
			var m struct{ ID, PublicIP string }
			if err := json.Unmarshal([]byte(entry.Value), &m); err != nil {
				return view, fmt.Errorf("read %s: %w", entry.Key, err)
			}
			view.Members = append(view.Members, history.Member{ID: m.ID, Addr: m.PublicIP, Status: history.Alive})
		}
	}
	lease, raw, err := c.get(ctx, registryPath+"/lease/engine-leader")
	if err != nil || lease.Value == "" {
		return view, err
	}
	var holder struct{ MachineID string }
	if err := json.Unmarshal([]byte(lease.Value), &holder); err != nil {
		return view, fmt.Errorf("read %s: %w", lease.Key, err)
	}
	view.Leader, view.Raw = holder.MachineID, view.Raw+raw
	return view, nil
}
