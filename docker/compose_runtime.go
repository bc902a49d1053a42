package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/docker/internal/bundle"
	"github.com/sunder-harness/sunder/internal/pause"
)

// listenWithin is how long an agent may take to listen. Its container has been
// started before the controller's.
const listenWithin = time.Minute

// Composed returns the runtime of the controller that WriteCompose describes.
// Compose has made the nodes and will remove them, so it never talks to an
// engine, and it serves one run.
func Composed() cluster.Runtime { return composed{} }

type composed struct{}

// Name implements cluster.Runtime.
func (composed) Name() string { return "compose" }

// Available implements cluster.Runtime.
func (composed) Available(context.Context) error {
	_, err := composedSubnet()
	return err
}

// Clean implements cluster.Runtime. What a project leaves is for Compose to remove.
func (composed) Clean(context.Context) ([]string, error) { return nil, nil }

// composedSubnet fails unless this process is a project's controller. Anywhere
// else the nodes' addresses could be those of strangers.
func composedSubnet() (netip.Prefix, error) {
	const advice = "start it with docker compose up, in a folder that sunder compose wrote"
	subnet, err := netip.ParsePrefix(os.Getenv(networkVariable) + ".0/24")
	if err != nil || !subnet.Addr().Is4() {
		return subnet, fmt.Errorf("this is not a controller's container: %s", advice)
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return subnet, err
	}
	want := netip.PrefixFrom(addressIn(subnet, controllerByte), subnet.Bits())
	if !slices.ContainsFunc(own, func(a net.Addr) bool { return a.String() == want.String() }) {
		return subnet, fmt.Errorf("the controller does not have the address %s: %s", want, advice)
	}
	return subnet, nil
}

// Create implements cluster.Runtime.
func (composed) Create(ctx context.Context, spec cluster.Spec) (cluster.Network, error) {
	subnet, err := composedSubnet()
	if err != nil {
		return nil, err
	}
	if want, have := strings.Join(spec.Nodes, ", "), os.Getenv(nodesVariable); !strings.HasPrefix(have+",", want+",") {
		return nil, fmt.Errorf("the plan needs %s, and the Compose file has %s: export it again", want, have)
	}
	n := &composedNetwork{subnet: subnet}
	n.open, n.shut = context.WithCancel(context.Background())
	for i, name := range spec.Nodes {
		stream, err := dialAgent(ctx, name)
		if err != nil {
			return nil, errors.Join(err, n.Close(ctx))
		}
		n.slots = append(n.slots, cluster.Slot{
			Name: name, Addr: addressIn(subnet, firstSlotByte+i), Stream: stream, Dir: nodeDir, ProgramDir: bundle.BinDir(imagePrograms),
		})
	}
	return n, nil
}

func dialAgent(ctx context.Context, node string) (net.Conn, error) {
	var (
		dialer  net.Dialer
		stream  net.Conn
		refusal error
	)
	_, err := pause.Until(ctx, listenWithin, func() bool {
		stream, refusal = dialer.DialContext(ctx, "unix", cluster.SocketOf(node))
		return refusal == nil
	})
	switch {
	case stream != nil:
		return stream, nil
	case err != nil:
		return nil, err
	}
	return nil, fmt.Errorf("the agent of %s does not listen (%w); if it served an earlier run, do docker compose down -v first", node, refusal)
}

type composedNetwork struct {
	subnet netip.Prefix
	slots  []cluster.Slot
	// open is cancelled by Close, which ends dials in progress.
	open context.Context
	shut context.CancelFunc
}

// Slots implements cluster.Network.
func (n *composedNetwork) Slots() []cluster.Slot { return slices.Clone(n.slots) }

// Addresses implements cluster.Network.
func (n *composedNetwork) Addresses() cluster.Addresses {
	a := addressesOf(n.subnet)
	a.Client = addressIn(n.subnet, controllerByte)
	return a
}

// Dial implements cluster.Network. The controller has no network but the nodes'.
func (n *composedNetwork) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if n.open.Err() != nil {
		return nil, fmt.Errorf("dial %s: the run has ended: %w", to, net.ErrClosed)
	}
	if addr := to.Addr().Unmap(); !n.subnet.Contains(addr) || addr == addressIn(n.subnet, gatewayByte) {
		return nil, fmt.Errorf("dial %s: not a node's address in the run's network %s", to, n.subnet)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.open, cancel)()
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp4", to.String())
}

// Close implements cluster.Network.
func (n *composedNetwork) Close(context.Context) error {
	n.shut()
	for _, slot := range n.slots {
		_ = slot.Stream.Close()
	}
	return nil
}

// Directions implements cluster.Guide.
func (*composedNetwork) Directions(node, program string) []string {
	return []string{
		"the engine's machine reaches those addresses directly",
		fmt.Sprintf("to run a program on a node: docker compose exec %s %s", node, program),
		"to remove the nodes: docker compose down -v",
	}
}
