package recovery

import (
	"context"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
)

// retryPause is the time between an operator's attempts.
const retryPause = 200 * time.Millisecond

// hasQuorum reports whether most of the voters run. Whether they reach each other is not asked.
func hasQuorum(c *nodes.Cluster) bool {
	voters := c.Where(nodes.State.Voter)
	return len(voters.Where(nodes.State.Running)) > len(voters)/2
}

// askVoter sends one request through the leader, or if none is known, through the voter whose turn it is.
func askVoter(ctx context.Context, c *nodes.Cluster, turn int, timeout time.Duration, send func(context.Context, *nodes.Node, systems.Conn) error) error {
	via := c.Leader()
	if up := c.Where(nodes.State.Voter).Where(nodes.State.Up); via == nil && len(up) > 0 {
		via = up[turn%len(up)]
	}
	if via == nil {
		return steps.Fail("no voter is up")
	}
	return ask(ctx, via, timeout, send)
}

func ask(ctx context.Context, via *nodes.Node, timeout time.Duration, send func(context.Context, *nodes.Node, systems.Conn) error) error {
	conn := via.State().Conn
	if conn == nil {
		return steps.Fail("%s is not running", via.Slot)
	}
	return steps.Ask(ctx, timeout, func(ctx context.Context) error { return send(ctx, via, conn) })
}

// insist repeats an attempt until it does not miss, for as long as the system's deadline.
func insist(ctx context.Context, c *nodes.Cluster, attempt func(turn int) error) error {
	for turn, deadline := 0, time.Now().Add(c.Rules.Deadline); ; turn++ {
		err := attempt(turn)
		if !steps.IsMiss(err) || time.Now().After(deadline) {
			return err
		}
		if err := pause.For(ctx, retryPause); err != nil {
			return err
		}
	}
}
