//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	overlayDevice = "overlay"
	// headers is the length of those of IPv4 and UDP.
	headers = 28
	// A peer is given up after some rounds and not at a deadline, which a stall could use up.
	reachRounds = 20
	reachPause  = 500 * time.Millisecond
)

// joinOverlay plugs a VXLAN device into the bridge of a hub. The device lives and
// dies in the hub's namespace, and only its UDP socket is in the host's. It learns
// no addresses, so it sends to nobody but the peers.
func joinOverlay(hub int, orders Orders) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU, attrs.Namespace = overlayDevice, orders.Layout.MTU, netlink.NsPid(hub)
	err := netlink.LinkAdd(&netlink.Vxlan{LinkAttrs: attrs, VxlanId: orders.VNI, Port: int(orders.Port), UDPCSum: true})
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return fmt.Errorf("make a VXLAN device: %w; try sudo modprobe vxlan", err)
	case errors.Is(err, unix.EEXIST):
		return errors.New("it holds another node of this run: two of the hosts are one machine")
	case err != nil:
		return fmt.Errorf("make a VXLAN device: %w", err)
	}
	return inside(hub, func() error {
		device, err := netlink.LinkByName(overlayDevice)
		if err != nil {
			return err
		}
		bridge, err := netlink.LinkByName(bridgeDevice)
		if err != nil {
			return err
		}
		for _, peer := range orders.Peers {
			if err := route(device, peer); err != nil {
				return fmt.Errorf("add a way to %s: %w", peer.Name, err)
			}
		}
		if err := errors.Join(disableIPv6(overlayDevice), netlink.LinkSetMaster(device, bridge)); err != nil {
			return fmt.Errorf("join the bridge: %w", err)
		}
		if err := netlink.LinkSetUp(device); err != nil {
			return fmt.Errorf("listen on UDP port %d (the key port in a hosts file chooses another): %w", orders.Port, err)
		}
		return nil
	})
}

// route sends a peer the frames for its bridge and its nodes, and a copy of each broadcast.
func route(device netlink.Link, peer Peer) error {
	everyone := make(net.HardwareAddr, 6)
	destinations := []net.HardwareAddr{everyone, hardwareAddr(peer.Layout.Client.Addr())}
	for _, node := range peer.Layout.Nodes {
		destinations = append(destinations, hardwareAddr(node.Addr))
	}
	for _, destination := range destinations {
		err := netlink.NeighAppend(&netlink.Neigh{
			LinkIndex: device.Attrs().Index, Family: unix.AF_BRIDGE, State: netlink.NUD_PERMANENT, Flags: netlink.NTF_SELF,
			HardwareAddr: destination, IP: peer.Outer.AsSlice(),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reachPeers shows that the largest packet gets to each peer. Otherwise a
// firewall between the hosts would look like a cluster that cannot form.
func reachPeers(ctx context.Context, hub int, orders Orders) error {
	var peers errgroup.Group
	for _, peer := range orders.Peers {
		peers.Go(func() error {
			var conn *net.UDPConn
			err := inside(hub, func() (err error) {
				conn, err = net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(peer.Layout.Client.Addr(), wire.ProbePort)))
				return err
			})
			if err != nil {
				return err
			}
			defer discard(conn)
			if !refuses(ctx, conn, make([]byte, orders.Layout.MTU-headers)) {
				return fmt.Errorf("no packet gets to %s at %s and back: allow UDP port %d between the hosts, or give each an address in a hosts file",
					peer.Name, peer.Outer, orders.Port)
			}
			return nil
		})
	}
	return peers.Wait()
}

// refuses reports whether the peer's kernel answers a datagram with "port unreachable".
func refuses(ctx context.Context, conn *net.UDPConn, datagram []byte) bool {
	for round := 0; round < reachRounds && ctx.Err() == nil; round++ {
		next := time.Now().Add(reachPause)
		_, err := conn.Write(datagram)
		if err == nil && conn.SetReadDeadline(next) == nil {
			_, err = conn.Read(datagram)
		}
		if errors.Is(err, unix.ECONNREFUSED) {
			return true
		}
		time.Sleep(time.Until(next))
	}
	return false
}

// inside calls do in the network namespace of a process.
func inside(pid int, do func() error) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return err
	}
	defer discard(namespace)
	done := make(chan error)
	go func() {
		// The thread stays locked, so that no other goroutine ever runs on it.
		runtime.LockOSThread()
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- os.NewSyscallError("setns", err)
			return
		}
		done <- do()
	}()
	return <-done
}
