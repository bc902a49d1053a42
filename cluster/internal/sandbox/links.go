//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
)

// nodeDevice is the name of the interface on every node.
const nodeDevice = "eth0"

// bridgeDevice is the name of the hub's bridge.
const bridgeDevice = "sunder0"

// hardwareAddr is that of the interface which starts with an address. Other hosts can work it out.
func hardwareAddr(first netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0}, first.AsSlice()...)
}

func addBridge(addr netip.Addr) (netlink.Link, error) {
	// Left to itself, a bridge takes its hardware address from its ports, and changes it with them.
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
	bridge.Name, bridge.HardwareAddr = bridgeDevice, hardwareAddr(addr)
	if err := netlink.LinkAdd(bridge); err != nil {
		return nil, fmt.Errorf("make a bridge: %w", err)
	}
	return bridge, nil
}

// addPort joins the network namespace of a process to the bridge.
func addPort(bridge netlink.Link, layout Layout, index, pid int) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MasterIndex = fmt.Sprintf("node%d", index), bridge.Attrs().Index
	attrs.MTU = layout.MTU
	port := netlink.NewVeth(attrs)
	port.PeerHardwareAddr = hardwareAddr(layout.Nodes[index].Addr)
	port.PeerName, port.PeerNamespace = nodeDevice, netlink.NsPid(pid)
	if err := netlink.LinkAdd(port); err != nil {
		return fmt.Errorf("make a veth pair: %w", err)
	}
	if err := disableIPv6(attrs.Name); err != nil {
		return err
	}
	return netlink.LinkSetUp(port)
}

// configure brings up the loopback and the one other interface of this namespace.
func configure(link netlink.Link, address netip.Prefix, layout Layout) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return fmt.Errorf("find the loopback: %w", err)
	}
	ipNet := &net.IPNet{IP: address.Addr().AsSlice(), Mask: net.CIDRMask(address.Bits(), 32)}
	err = errors.Join(
		disableIPv6(link.Attrs().Name),
		netlink.AddrAdd(link, &netlink.Addr{IPNet: ipNet}),
		netlink.LinkSetUp(loopback),
		netlink.LinkSetUp(link),
	)
	if err != nil {
		return fmt.Errorf("set up %s: %w", link.Attrs().Name, err)
	}
	return reserveNeighbours(link, layout)
}

// disableIPv6 leaves servers no way round the rules, which are for IPv4.
func disableIPv6(device string) error {
	err := os.WriteFile("/proc/sys/net/ipv6/conf/"+device+"/disable_ipv6", []byte("1"), 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// reserveNeighbours makes an empty ARP entry for each slot. All namespaces share
// the host's limit, by default 1024 entries, which 32 nodes would use up. Entries
// marked as learned externally do not count, and ARP still fills them in.
func reserveNeighbours(link netlink.Link, layout Layout) error {
	for _, node := range layout.Nodes {
		entry := &netlink.Neigh{LinkIndex: link.Attrs().Index, IP: node.Addr.AsSlice(), Flags: netlink.NTF_EXT_LEARNED}
		if err := netlink.NeighSet(entry); err != nil {
			return fmt.Errorf("reserve an ARP entry for %s: %w", node.Addr, err)
		}
	}
	return nil
}
