package cluster

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
)

// GatewayName is the name of the slot that a runtime adds for a Gateway.
const GatewayName = "client"

// Gateway is the Dial of a network that the controller has no route to. It is
// one more node, which runs no server and opens the clients' connections. They
// come from its address and cross the links like any others, so faults apply to them.
// Through a server's own agent they would come over loopback, where no fault could cut them.
type Gateway struct {
	node   *Node
	closed atomic.Bool
}

// OpenGateway takes over the slot of a gateway. If its agent is lost, the streams
// of the other slots are closed: a run must not go on and blame the servers for
// what its clients cannot do.
func OpenGateway(ctx context.Context, slot Slot, others []Slot) (*Gateway, error) {
	node, err := Connect(ctx, slot, false, Hooks{Lost: func(error) {
		for _, other := range others {
			_ = other.Stream.Close()
		}
	}})
	if err != nil {
		return nil, fmt.Errorf("the clients' gateway: %w", err)
	}
	return &Gateway{node: node}, nil
}

// Dial is that of a Network.
func (g *Gateway) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	conn, err := g.node.Dial(ctx, to)
	if err != nil && g.closed.Load() {
		return nil, fmt.Errorf("dial %s: the run has ended: %w", to, net.ErrClosed)
	}
	return conn, err
}

// Close ends every connection, and the gateway's agent. It may be called twice.
func (g *Gateway) Close() error {
	g.closed.Store(true)
	return g.node.Close()
}
