package docker

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// hostRoutes lists the IPv4 ranges that mean something to this machine, from all
// tables, since VPNs keep their own.
func hostRoutes() ([]netip.Prefix, error) {
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	// Other runs add routes all the time. Theirs are known from the engine too.
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil, err
	}
	var ranges []netip.Prefix
	for _, route := range routes {
		// Anything wider than a /8 is a default route, or a VPN's half of one.
		if to, err := netip.ParsePrefix(route.Dst.String()); err == nil && to.Bits() >= 8 {
			ranges = append(ranges, to)
		}
	}
	return ranges, nil
}

func bindToDevice(socket uintptr, device string) error {
	err := unix.BindToDevice(int(socket), device)
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("binding to %s needs root before Linux 5.7: %w", device, err)
	}
	if err != nil {
		return fmt.Errorf("binding to %s: %w", device, err)
	}
	return nil
}
