package ssh

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Every run has the same addresses, since no two can meet. These are their last bytes.
const (
	gatewayByte = 1
	firstSlot   = 11
	firstSpare  = 100
	lastSpare   = 254
)

const (
	// mtu leaves room for VXLAN's 50 bytes even on a VPN that carries only 1280.
	mtu = 1200
	// buildTimeout bounds all that follows the uploads.
	buildTimeout = 3 * time.Minute
)

func nodeAddress(last int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 0, byte(last)}) }

// bridgeAddress is outside the nodes' subnet. Hosts use it only to try the way to each other.
func bridgeAddress(host int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 77, 1, byte(firstSlot + host)}), 24)
}

type network struct {
	hosts   []*host
	logins  []*login
	remotes []*remote
	slots   []cluster.Slot
	gateway *cluster.Gateway
	once    sync.Once
}

// Create implements cluster.Runtime. Slots take the hosts in order, and the first
// host holds the clients' gateway too.
func (r *runtime) Create(ctx context.Context, spec cluster.Spec) (cluster.Network, error) {
	if err := r.Check(spec); err != nil {
		return nil, err
	}
	files, err := r.files.of(spec)
	if err != nil {
		return nil, err
	}
	n := &network{hosts: r.hosts[:len(spec.Nodes)], remotes: make([]*remote, len(spec.Nodes))}
	n.logins, err = r.logIn(ctx, n.hosts)
	if err != nil {
		return nil, err
	}
	var telling sync.Mutex
	dirs := make([]string, len(n.hosts))
	err = onEach(n.hosts, func(i int) (err error) {
		dirs[i], err = n.logins[i].upload(ctx, files, func(news string) {
			telling.Lock()
			defer telling.Unlock()
			if spec.Progress != nil {
				spec.Progress(news)
			}
		})
		return err
	})
	if err == nil {
		err = n.build(ctx, n.layOut(spec, r.port), files, dirs)
	}
	if err != nil {
		_ = n.Close(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, err
	}
	return n, nil
}

// layOut gives each host its orders, but for the programs.
func (n *network) layOut(spec cluster.Spec, port uint16) []sandbox.Orders {
	var peers []sandbox.Peer
	for i, name := range spec.Nodes {
		peers = append(peers, sandbox.Peer{Name: n.hosts[i].name, Outer: n.logins[i].addr, Layout: sandbox.Layout{
			Client: bridgeAddress(i), Nodes: []sandbox.Node{{Name: name, Addr: nodeAddress(firstSlot + i)}}, DataSize: spec.DataSize, MTU: mtu,
		}})
	}
	peers[0].Layout.Nodes = append(peers[0].Layout.Nodes, sandbox.Node{Name: cluster.GatewayName, Addr: nodeAddress(gatewayByte)})
	vni := 1 + rand.IntN(1<<24-1)
	var orders []sandbox.Orders
	for i, self := range peers {
		orders = append(orders, sandbox.Orders{
			Hello:  wire.Hello{Number: wire.Number, Version: cluster.Version()},
			Layout: self.Layout, VNI: vni, Port: port, Peers: slices.Concat(peers[:i], peers[i+1:]),
		})
	}
	return orders
}

func (n *network) build(ctx context.Context, orders []sandbox.Orders, files []file, dirs []string) error {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		for _, l := range n.logins {
			discard(l)
		}
	})
	slots := make([][]cluster.Slot, len(n.hosts))
	err := onEach(n.hosts, func(i int) (err error) {
		layout := &orders[i].Layout
		for _, f := range files[1:] {
			layout.Programs = append(layout.Programs, sandbox.Program{Name: f.name, Path: path.Join(dirs[i], f.digest)})
		}
		n.remotes[i], err = startRemote(n.logins[i], path.Join(dirs[i], files[0].digest))
		if err != nil {
			return err
		}
		streams, err := n.remotes[i].build(orders[i])
		for j, stream := range streams {
			slots[i] = append(slots[i], cluster.Slot{
				Name: layout.Nodes[j].Name, Addr: layout.Nodes[j].Addr, Stream: stream, Dir: sandbox.NodeDir, ProgramDir: sandbox.ProgramDir,
			})
		}
		return err
	})
	if err == nil {
		err = onEach(n.hosts, func(i int) error { return n.remotes[i].reachPeers() })
	}
	if err == nil {
		for _, onHost := range slots {
			n.slots = append(n.slots, onHost[0])
		}
		n.gateway, err = cluster.OpenGateway(ctx, slots[0][1], n.slots)
	}
	if !stop() {
		return fmt.Errorf("the hosts were not ready within %v", buildTimeout)
	}
	return err
}

// Slots implements cluster.Network.
func (n *network) Slots() []cluster.Slot { return slices.Clone(n.slots) }

// Addresses implements cluster.Network.
func (*network) Addresses() cluster.Addresses {
	a := cluster.Addresses{Subnet: netip.PrefixFrom(nodeAddress(0), 24), Client: nodeAddress(gatewayByte)}
	for last := firstSpare; last <= lastSpare; last++ {
		a.Spare = append(a.Spare, nodeAddress(last))
	}
	return a
}

// Dial implements cluster.Network.
func (n *network) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return n.gateway.Dial(ctx, to)
}

// Close implements cluster.Network. It cannot fail: a host that is not told
// removes its node when it misses the controller.
func (n *network) Close(context.Context) error {
	n.once.Do(func() {
		if n.gateway != nil {
			discard(n.gateway)
		}
		var hosts sync.WaitGroup
		for i, l := range n.logins {
			hosts.Go(func() {
				if r := n.remotes[i]; r != nil {
					discard(r)
				}
				discard(l)
			})
		}
		hosts.Wait()
	})
	return nil
}
