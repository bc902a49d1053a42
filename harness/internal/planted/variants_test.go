package planted_test

import (
	"context"
	"testing"

	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// The variants in this file give the stand-in a trait that most defects are better without.

func checkVariant(t *testing.T, trait func(*harness.Options), p planted) {
	clustertest.Need(t, local.New())
	t.Parallel()
	p.check(t, trait)
	p.twin().check(t, trait)
}

func variant(o *harness.Options, wrap func(adapter) systems.Adapter) {
	configure := o.Systems[0].Configure
	o.Systems[0].Configure = func(c systems.Config) (systems.Adapter, error) {
		plain, err := configure(c)
		return wrap(plain.(adapter)), err
	}
}

func TestALeaderWithNoVoteIsCaught(t *testing.T) {
	checkVariant(t, withLearners, planted{
		scenario: "workload: none\nsteps: [{join: {role: learner}}, {wait: 1s}]\n",
		defect:   in(raft).and(healed).alters(func(h *hub, _ request, answer *response) { answer.View.Leader, answer.View.Term = "n4", h.term+1 }),
		want:     "single-leader/leader-has-no-vote", says: "follow n4",
	})
}

// withLearners has the stand-in told of each new member, and of its role.
func withLearners(o *harness.Options) {
	o.Systems[0].Learners = true
	variant(o, func(a adapter) systems.Adapter { return learning{a} })
}

type learning struct{ adapter }

func (a learning) Connect(e systems.Endpoint) systems.Conn {
	return learningConn{a.adapter.Connect(e).(*conn)}
}

type learningConn struct{ *conn }

func (c learningConn) Announce(ctx context.Context, m history.Member) (string, error) {
	return m.ID, c.tell(ctx, request{F: "role", Key: m.ID, Value: string(m.Role)})
}

func (c learningConn) Promote(ctx context.Context, m history.Member) error {
	return c.tell(ctx, request{F: "role", Key: m.ID, Value: string(history.Voter)})
}
