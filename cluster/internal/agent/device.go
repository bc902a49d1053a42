//go:build linux

package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// devconfARPNotify is IPV4_DEVCONF_ARP_NOTIFY in linux/ip.h.
const devconfARPNotify = 22

// device is the node's one network interface.
type device struct {
	link netlink.Link

	mu      sync.Mutex
	address netip.Prefix
}

// findDevice returns an error unless the network looks like a node's and not a
// host's: beside the loopback it has only the expected address, on a veth.
func findDevice(want netip.Addr) (*device, error) {
	addrs, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("list addresses: %w", err)
	}
	var found *device
	for _, addr := range addrs {
		ip, _ := netip.AddrFromSlice(addr.IP.To4())
		if ip.IsLoopback() {
			continue
		}
		if ip != want {
			return nil, fmt.Errorf("it has the address %s, where only %s was expected", ip, want)
		}
		link, err := netlink.LinkByIndex(addr.LinkIndex)
		if err != nil {
			return nil, fmt.Errorf("find the interface of %s: %w", ip, err)
		}
		if link.Type() != "veth" {
			return nil, fmt.Errorf("%s is not a virtual Ethernet device", link.Attrs().Name)
		}
		bits, _ := addr.Mask.Size()
		found = &device{link: link, address: netip.PrefixFrom(ip, bits)}
	}
	if found == nil {
		return nil, fmt.Errorf("it does not have the address %s", want)
	}
	return found, nil
}

func (d *device) removeDefaultRoutes() error {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return fmt.Errorf("list routes: %w", err)
	}
	for _, route := range routes {
		if route.Dst != nil {
			if bits, _ := route.Dst.Mask.Size(); bits > 0 {
				continue
			}
		}
		// The kernel reports flags, such as "link down", that it refuses in a request.
		route.Flags = 0
		if err := netlink.RouteDel(&route); err != nil {
			return fmt.Errorf("remove the default route: %w", err)
		}
	}
	return nil
}

func (d *device) current() netip.Addr {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.address.Addr()
}

func (d *device) setAddress(addr netip.Addr) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	subnet := d.address.Masked()
	if !subnet.Contains(addr) || addr == subnet.Addr() || !subnet.Contains(addr.Next()) {
		return fmt.Errorf("%s is not a host's address in %s", addr, subnet)
	}
	// The old address goes first: removing a subnet's primary address removes the others too.
	if next := netip.PrefixFrom(addr, subnet.Bits()); next != d.address {
		if err := netlink.AddrDel(d.link, toNetlink(d.address)); err != nil {
			return fmt.Errorf("give up %s: %w", d.address, err)
		}
		if err := netlink.AddrAdd(d.link, toNetlink(next)); err != nil {
			return errors.Join(fmt.Errorf("take %s: %w", addr, err), netlink.AddrAdd(d.link, toNetlink(d.address)))
		}
		d.address = next
	}
	if err := d.announce(); err != nil {
		return fmt.Errorf("announce %s: %w", addr, err)
	}
	return nil
}

// announce sends a gratuitous ARP request. A packet socket would need NET_RAW,
// and a container's /proc/sys is read-only. So it turns arp_notify on by netlink,
// and sets the hardware address to what it already is, which the kernel announces.
func (d *device) announce() error {
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	link := nl.NewIfInfomsg(unix.AF_UNSPEC)
	link.Index = int32(d.link.Attrs().Index)
	request.AddData(link)
	spec := nl.NewRtAttr(unix.IFLA_AF_SPEC, nil)
	spec.AddRtAttr(unix.AF_INET, nil).AddRtAttr(unix.IFLA_INET_CONF, nil).AddRtAttr(devconfARPNotify, nl.Uint32Attr(1))
	request.AddData(spec)
	if _, err := request.Execute(unix.NETLINK_ROUTE, 0); err != nil {
		return err
	}
	return netlink.LinkSetHardwareAddr(d.link, d.link.Attrs().HardwareAddr)
}

func toNetlink(p netip.Prefix) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), 32)}}
}
