package docker

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"

	"github.com/sunder-harness/sunder/cluster"
)

// A run is relayed if this machine has no way to its bridge: the engine is remote,
// rootless or in a virtual machine, or sunder is in a container. One more
// container is then the clients' gateway.

// noBridgeAddressOption keeps a network out of the routes of the engine's machine.
// Those cannot be read from here, and one of them might be in the way.
const noBridgeAddressOption = "com.docker.network.bridge.inhibit_ipv4"

func isRemote(host string) bool {
	u, err := url.Parse(host)
	if err != nil || u.Scheme == "unix" {
		return false
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme != "tcp" || (u.Hostname() != "localhost" && !addr.IsLoopback())
}

// seesBridge reports whether the run's bridge is in this network namespace.
func (r *run) seesBridge() bool {
	_, err := net.InterfaceByName(r.bridge())
	return err == nil
}

// startGateway follows the start of the nodes.
func (r *run) startGateway(ctx context.Context, image string) (err error) {
	slot := cluster.Slot{Name: cluster.GatewayName, Addr: r.Addresses().Client, Dir: nodeDir}
	if err := r.startNode(ctx, &slot, image); err != nil {
		if slot.Stream != nil {
			_ = slot.Stream.Close()
		}
		return fmt.Errorf("starting the container of the clients' gateway: %w", err)
	}
	r.gateway, err = cluster.OpenGateway(ctx, slot, r.slots)
	return err
}
