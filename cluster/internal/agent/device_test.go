//go:build linux

package agent

import (
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/sunder-harness/sunder/internal/expect"
)

const insideVariable = "SUNDER_TEST_INSIDE"

// inOwnNetwork runs the test again in an empty network namespace, and reports
// whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		return true
	}
	var output strings.Builder
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideVariable+"=1"), &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		t.Skipf("needs user namespaces: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	if strings.Contains(output.String(), "--- SKIP") {
		t.Skip(output.String())
	}
	return false
}

func addLink(t *testing.T, link netlink.Link, address string) {
	t.Helper()
	if err := netlink.LinkAdd(link); err != nil {
		t.Skipf("cannot make a %s: %v", link.Type(), err)
	}
	must(t, netlink.AddrAdd(link, toNetlink(netip.MustParsePrefix(address))))
	must(t, netlink.LinkSetUp(link))
}

func veth(name string) netlink.Link {
	return &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name}, PeerName: name + "peer"}
}

var must = expect.NoError

var nodeAddr = netip.MustParseAddr("192.0.2.2")

func TestTheDefaultRouteIsRemoved(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	addLink(t, veth("eth0"), "192.0.2.2/24")
	must(t, netlink.RouteAdd(&netlink.Route{Gw: nodeAddr.Prev().AsSlice()}))
	d, err := findDevice(nodeAddr)
	must(t, err)
	must(t, d.removeDefaultRoutes())
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	must(t, err)
	if len(routes) != 1 || routes[0].Dst.String() != "192.0.2.0/24" {
		t.Errorf("the routes are %v, want only the subnet's", routes)
	}
}

func TestAHostIsNotTakenForANode(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	refused := func(want string) {
		t.Helper()
		if _, err := findDevice(nodeAddr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
	refused("does not have the address")

	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "br0"}}
	addLink(t, bridge, "192.0.2.2/24")
	refused("br0 is not a virtual Ethernet device")

	must(t, netlink.LinkDel(bridge))
	addLink(t, veth("eth0"), "192.0.2.2/24")
	addLink(t, veth("eth1"), "198.51.100.2/24")
	refused("it has the address 198.51.100.2")
}
