package members

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
)

// retryPause is the time between an operator's attempts.
const retryPause = 500 * time.Millisecond

// request sends a change through the other voters in turn, until one accepts it or the
// system's deadline passes. Each attempt is logged as a part of its own, which carries the
// claim on the roster.
func request(ctx context.Context, s *steps.Step, part steps.Part, nd *nodes.Node, claim *history.Change, send func(context.Context, *steps.Step, systems.Conn) error) error {
	c := s.Cluster
	timeout := max(c.System.Pace.Request, c.System.Pace.Change)
	last := &steps.Miss{Outcome: history.Skipped, Reason: "no other voter is up"}
	for attempt, deadline := 0, time.Now().Add(c.Rules.Deadline); time.Now().Before(deadline); attempt++ {
		if via, conn := voterToAsk(c, nd, attempt); conn != nil {
			p := s.Part(part)
			p.Record.Change = claim
			err := p.Run(func(p *steps.Step) error {
				p.Begin(fmt.Sprintf("%s %s through %s", part.Name, nd.Slot, via.Slot), nd)
				return steps.Ask(ctx, timeout, func(ctx context.Context) error { return send(ctx, p, conn) })
			})
			miss, missed := errors.AsType[*steps.Miss](err)
			if !missed {
				return err
			}
			last.Reason = miss.Reason
			// An attempt that may have happened is not undone by a later refusal.
			if last.Outcome != history.Unknown {
				last.Outcome = miss.Outcome
			}
		}
		if err := pause.For(ctx, retryPause); err != nil {
			return err
		}
	}
	return last
}

// voterToAsk picks the voter to send an attempt through, preferring those that serve.
func voterToAsk(c *nodes.Cluster, subject *nodes.Node, attempt int) (*nodes.Node, systems.Conn) {
	voters := c.Where(nodes.State.Voter).Where(nodes.State.Up).Without(subject)
	if serving := voters.Where(func(st nodes.State) bool { return c.Board.Serves(st.Node) }); len(serving) > 0 {
		voters = serving
	}
	if len(voters) == 0 {
		return nil, nil
	}
	via := voters[attempt%len(voters)]
	return via, via.State().Conn
}

// logClaim logs a part that sends nothing, and only tells the checkers what to expect of the roster.
func logClaim(s *steps.Step, part steps.Part, sentence string, nd *nodes.Node, claim *history.Change) error {
	p := s.Part(part)
	p.Record.Change = claim
	return p.Run(func(p *steps.Step) error {
		p.Begin(sentence, nd)
		return nil
	})
}

// Promote is the task that gives a learner its vote.
func Promote(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	st := nd.State()
	st.Role = history.Voter
	err := request(ctx, s, promotePart, nd, st.Change(history.Update), func(ctx context.Context, _ *steps.Step, conn systems.Conn) error {
		return conn.(systems.Promoter).Promote(ctx, st.Member())
	})
	if err == nil {
		nd.Promoted()
	}
	return err
}

// readdress tells the cluster where the node now is, if it must be told.
func readdress(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	st := nd.State()
	if !s.Cluster.Can[ability.Readdress] || !st.IsMember() || !st.OnRoster() {
		return nil
	}
	err := request(ctx, s, readdressPart, nd, st.AddressChange(), func(ctx context.Context, _ *steps.Step, conn systems.Conn) error {
		return conn.(systems.Readdresser).Readdress(ctx, st.Member())
	})
	if err == nil {
		nd.Readdressed()
	}
	return err
}
