package requests

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

// request holds the arguments that the request steps share.
type request struct {
	// Via is the node that is asked. By default it is any.
	Via plan.Target `yaml:"via"`
	// MayFail lets the run pass although the request got no answer.
	MayFail bool `yaml:"may-fail"`
}

// check validates the shared arguments, and the steps whose revisions are named.
func (r *request) check(s *plan.Scope, revisions ...plan.Word) error {
	for _, id := range revisions {
		if id != "" {
			if err := s.Step(id); err != nil {
				return err
			}
		}
	}
	return cmp.Or(s.Need(ability.Revisions), s.One(r.Via))
}

// open begins the step on its node. The caller closes the session's connection.
func (r *request) open(ctx context.Context, s *steps.Step, text string) (*workloads.Session, error) {
	nd, err := s.ResolveOne(ctx, cmp.Or(r.Via, plan.Any))
	if err != nil {
		return nil, err
	}
	s.Begin(text+" through "+nd.Slot, nd)
	session := newSession(s, integrity.Scripted, nd)
	session.Timeout = s.Cluster.System.Pace.Request
	return session, nil
}

// sendUntilAnswered sends a request until it is answered or may have happened, since an
// election at the wrong moment should not spoil a scenario.
func (r *request) sendUntilAnswered(ctx context.Context, s *steps.Step, send func() history.Op) error {
	op := send()
	for end := time.Now().Add(s.Cluster.System.Pace.Request); op.Outcome == history.Fail && !r.MayFail && time.Now().Before(end); op = send() {
		if err := pause.For(ctx, retryGap); err != nil {
			return err
		}
	}
	scriptOf(s.Runner).note(s.Source.ID, op)
	switch {
	case op.Outcome != history.OK && !r.MayFail:
		return cmp.Or(context.Cause(ctx), error(&steps.Miss{Outcome: op.Outcome, Reason: op.Error}))
	case op.Outcome != history.OK:
		return s.Probed("no answer: "+op.Error, nil)
	case op.Compacted:
		return s.Probed("turned down for a compacted revision", nil)
	case op.Revision > 0:
		return s.Probed(fmt.Sprint("answered at revision ", op.Revision), nil)
	}
	return s.Probed("answered", nil)
}

// send carries out a step that is one request.
func (r *request) send(ctx context.Context, s *steps.Step, text string, send func(*workloads.Session) history.Op) error {
	session, err := r.open(ctx, s, text)
	if err != nil {
		return err
	}
	defer func() { _ = session.Conn.Close() }()
	return r.sendUntilAnswered(ctx, s, func() history.Op { return send(session) })
}
