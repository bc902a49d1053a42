package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// Scripted is the workload under which the requests that steps spell out are logged.
const Scripted = integrity.Scripted

const (
	// scriptPrefix keeps scripted keys apart from those of the workloads.
	scriptPrefix = Scripted + "/"
	// retryGap is the pause before a request that certainly failed is sent anew.
	retryGap = 200 * time.Millisecond
)

// script is what the request steps of a run share.
type script struct {
	recorder *workloads.Recorder
	values   atomic.Int64

	mu sync.Mutex
	// revisions holds the revision that each step with an ID was answered at,
	// and written that of the last change.
	revisions map[plan.Word]int64
	written   int64
	watches   []*scriptedWatch
}

// BeginRequests gives the request steps the recorder that the workloads use. It
// must be called before Run.
func (n *Nemesis) BeginRequests(r *workloads.Recorder) {
	n.script.recorder, n.script.revisions = r, map[plan.Word]int64{}
}

// endRequests logs what the scripted watches have delivered, and closes them.
func (n *Nemesis) endRequests(ctx context.Context) {
	n.script.mu.Lock()
	watches := n.script.watches
	n.script.watches = nil
	n.script.mu.Unlock()
	for _, w := range watches {
		w.Close(ctx)
		_ = w.session.Conn.Close()
	}
}

// session connects as a client does, so a cut from the clients applies to it.
func (n *Nemesis) session(workload string, nd *node) *workloads.Session {
	conn := n.cfg.Adapter.Connect(systems.Endpoint{Node: nd.get().Identity, Dial: n.cfg.Network.Dial, Abort: n.cfg.Abort})
	return n.script.recorder.Session(workload, nd.slot, conn)
}

func (sc *script) value() string { return strconv.FormatInt(sc.values.Add(1), 10) }

// revision looks up the revision of an earlier step. With no ID it is 0.
func (sc *script) revision(id plan.Word) (int64, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	revision := sc.revisions[id]
	if id != "" && revision == 0 {
		return 0, skip("the step %q was not answered at a revision", id)
	}
	return revision, nil
}

func (sc *script) note(id plan.Word, op history.Op) {
	if op.Outcome != history.OK || op.Compacted {
		return
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if id != "" {
		sc.revisions[id] = op.Revision
	}
	for _, p := range op.Parts {
		if p.F == history.Write || p.Deleted {
			sc.written = max(sc.written, op.Revision)
		}
	}
}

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
	return cmp.Or(s.Need(storing), s.One(r.Via))
}

// open begins the step on its node. The caller closes the session's connection.
func (r *request) open(ctx context.Context, s *step, text string) (*workloads.Session, error) {
	nd, err := s.resolveOne(ctx, cmp.Or(r.Via, plan.Any))
	if err != nil {
		return nil, err
	}
	s.begin(text+" through "+nd.slot, nd)
	session := s.n.session(Scripted, nd)
	session.Timeout = s.n.cfg.System.Pace.Request
	return session, nil
}

// insist sends a request until it is answered or may have happened, since an
// election at the wrong moment should not spoil a scenario.
func (r *request) insist(ctx context.Context, s *step, send func() history.Op) error {
	op := send()
	for end := time.Now().Add(s.n.cfg.System.Pace.Request); op.Outcome == history.Fail && !r.MayFail && time.Now().Before(end); op = send() {
		if err := pause.For(ctx, retryGap); err != nil {
			return err
		}
	}
	s.n.script.note(s.source.ID, op)
	switch {
	case op.Outcome != history.OK && !r.MayFail:
		return cmp.Or(context.Cause(ctx), error(&miss{op.Outcome, op.Error}))
	case op.Outcome != history.OK:
		return s.probed("no answer: "+op.Error, nil)
	case op.Compacted:
		return s.probed("turned down for a compacted revision", nil)
	case op.Revision > 0:
		return s.probed(fmt.Sprint("answered at revision ", op.Revision), nil)
	}
	return s.probed("answered", nil)
}

// send carries out a step that is one request.
func (r *request) send(ctx context.Context, s *step, text string, send func(*workloads.Session) history.Op) error {
	session, err := r.open(ctx, s, text)
	if err != nil {
		return err
	}
	defer func() { _ = session.Conn.Close() }()
	return r.insist(ctx, s, func() history.Op { return send(session) })
}
