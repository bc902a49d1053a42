//go:build linux

package sandbox

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/agent"
)

// RunNode plays NodeRole: it furnishes its new namespaces and becomes the agent.
func RunNode(version string) error {
	control, orders, err := inherit()
	if err != nil {
		return err
	}
	stream, err := adopt(streamDescriptor)
	if err == nil {
		err = furnish(*orders.Layout, orders.Layout.Nodes[orders.Index])
	}
	if reportErr := control.report(err); err != nil || reportErr != nil {
		// The hub knows, or has gone.
		return reportErr
	}
	discard(control)
	return agent.Serve(stream, agent.Config{Version: version, Writable: []string{NodeDir, "/run"}})
}

func furnish(layout Layout, node Node) error {
	if err := unix.Sethostname([]byte(node.Name)); err != nil {
		return fmt.Errorf("set the hostname: %w", err)
	}
	if err := buildRoot(node.Name, layout.Programs); err != nil {
		return fmt.Errorf("build the root file system: %w", err)
	}
	if layout.DataSize > 0 {
		if err := limitData(layout.DataSize); err != nil {
			return fmt.Errorf("limit the data directory: %w", err)
		}
	}
	link, err := netlink.LinkByName(nodeDevice)
	if err != nil {
		return fmt.Errorf("find %s: %w", nodeDevice, err)
	}
	return configure(link, netip.PrefixFrom(node.Addr, layout.Client.Bits()), layout)
}
