package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Feature is something that a kernel, an architecture or a permission may rule
// out. It is worded to follow "cannot".
type Feature string

// The features.
const (
	Shaping     Feature = "shape links"
	Duplicating Feature = "duplicate packets"
	Skewing     Feature = "shift clocks"
	Filling     Feature = "fill disks"
	Tracing     Feature = "set breakpoints"
	Tracking    Feature = "intercept syncs"
)

// Features lists them all.
func Features() []Feature {
	return []Feature{Shaping, Duplicating, Skewing, Filling, Tracing, Tracking}
}

// Survey tries every feature on two idle nodes, and says why each that fails
// does. An error means that the runtime cannot even cut a link. The agent is as
// in a Spec.
func Survey(ctx context.Context, runtime Runtime, agent string) (lacks map[Feature]error, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	network, err := runtime.Create(ctx, Spec{
		Run: "survey-" + strings.ToLower(rand.Text()[:8]), Nodes: []string{"n1", "n2"}, Agent: agent, DataSize: 1 << 20,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, network.Close(context.WithoutCancel(ctx))) }()
	var nodes []*Node
	for _, slot := range network.Slots() {
		node, err := Connect(ctx, slot, false, Hooks{})
		if err != nil {
			return nil, err
		}
		defer func() { _ = node.Close() }()
		nodes = append(nodes, node)
	}
	n := nodes[0]
	try := func(action Action, effect Effect) error {
		if err := n.SetRules(ctx, []Rule{{From: nodes[1].Addr(), Action: action, Effect: effect}}); err != nil {
			return err
		}
		_, err := Confirm(ctx, nodes)
		return err
	}
	if err := try(Reset, Effect{}); err != nil {
		return nil, err
	}
	lacks = map[Feature]error{Shaping: try(Hold, Effect{}), Duplicating: try(Duplicate, Effect{Chance: 1})}
	// The first reaches a running process, and the second one that starts under a skew.
	_, lacks[Skewing] = n.SetSkew(ctx, Skew{Offset: time.Hour})
	if lacks[Skewing] == nil {
		_, lacks[Skewing] = n.SetSkew(ctx, Skew{})
	}
	lacks[Tracing] = tell(ctx, n, wire.TryBreakpoint, wire.None{})
	_, lacks[Filling] = n.FillDisk(ctx)
	lacks[Tracking] = nodes[1].TrackDisk(ctx, time.Hour)
	return lacks, ctx.Err()
}
