package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/docker/docker/client"
	"go.uber.org/zap"

	"github.com/sunder-harness/sunder/cluster"
)

// A run is the cluster.Network of this runtime.
type run struct {
	api    *client.Client
	spec   cluster.Spec
	owner  owner
	subnet netip.Prefix
	slots  []cluster.Slot
	// A relayed run has a gateway, once it is created.
	relayed bool
	gateway *cluster.Gateway

	// open is cancelled by Close, which ends dials in progress.
	open   context.Context
	shut   context.CancelFunc
	finish func() error
}

func newRun(api *client.Client, spec cluster.Spec, owner owner) *run {
	if spec.Progress == nil {
		spec.Progress = func(string) {}
	}
	if spec.Log == nil {
		spec.Log = zap.NewNop()
	}
	r := &run{api: api, spec: spec, owner: owner, slots: make([]cluster.Slot, len(spec.Nodes))}
	r.relayed = runtime.GOOS != "linux" || isRemote(api.DaemonHost())
	r.open, r.shut = context.WithCancel(context.Background())
	r.finish = sync.OnceValue(r.tearDown)
	return r
}

// name is that of the network and the volume, and begins those of containers.
// Callers may reuse Spec.Run, so the owner makes it unique.
func (r *run) name() string { return "sunder-" + r.spec.Run + "-" + r.owner.id[:6] }

// bridge fits the 15 bytes that an interface's name may have.
func (r *run) bridge() string { return "sunder-" + r.owner.id[:8] }

// Slots implements cluster.Network.
func (r *run) Slots() []cluster.Slot { return slices.Clone(r.slots) }

// Addresses implements cluster.Network.
func (r *run) Addresses() cluster.Addresses {
	a := addressesOf(r.subnet)
	if r.relayed {
		a.Client = addressIn(r.subnet, controllerByte)
	}
	return a
}

// Dial implements cluster.Network. The socket is bound to the run's bridge. Once
// that is gone the kernel has nowhere to send its packets, whereas an unbound
// socket would follow the default route to a stranger.
func (r *run) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if r.open.Err() != nil {
		return nil, fmt.Errorf("dial %s: the run has ended: %w", to, net.ErrClosed)
	}
	if addr := to.Addr().Unmap(); !r.subnet.Contains(addr) || addr == addressIn(r.subnet, gatewayByte) {
		return nil, fmt.Errorf("dial %s: not a node's address in the run's network %s", to, r.subnet)
	}
	if r.relayed {
		return r.gateway.Dial(ctx, to)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.open, cancel)()
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		var bindErr error
		err := raw.Control(func(socket uintptr) { bindErr = bindToDevice(socket, r.bridge()) })
		return errors.Join(err, bindErr)
	}}
	return dialer.DialContext(ctx, "tcp4", to.String())
}

// Close implements cluster.Network. It finishes even if the context has ended,
// as it has after an interrupt.
func (r *run) Close(context.Context) error { return r.finish() }

func (r *run) tearDown() error {
	r.shut()
	if r.gateway != nil {
		_ = r.gateway.Close()
	}
	for _, slot := range r.slots {
		if slot.Stream != nil {
			_ = slot.Stream.Close()
		}
	}
	// The claim goes last, and in any case, so that Clean takes whatever is left.
	defer func() { _, _ = r.owner.Close(), r.api.Close() }()
	if r.spec.Keep {
		return nil
	}
	ctx, cancel := unabandoned(r.open)
	defer cancel()
	things, err := listThings(ctx, r.api, labelOwner+"="+r.owner.id)
	if err == nil {
		_, err = removeThings(ctx, r.api, things)
	}
	if err != nil {
		return fmt.Errorf("%w; sunder clean removes what is left", err)
	}
	return nil
}
