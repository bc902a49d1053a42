// Package requests has the verbs that send a client's requests, so that a scenario can
// spell out the order in which a bug needs them. All are required: a scenario whose
// request was not made showed something other than it says.
package requests

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	// scriptPrefix keeps scripted keys apart from those of the workloads.
	scriptPrefix = integrity.Scripted + "/"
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

func scriptOf(r *steps.Runner) *script { return steps.Shared[script](r) }

// Begin gives the request steps the recorder that the workloads use.
func Begin(r *steps.Runner, recorder *workloads.Recorder) {
	sc := scriptOf(r)
	sc.recorder, sc.revisions = recorder, map[plan.Word]int64{}
}

// End logs what the scripted watches have delivered, and closes them.
func End(ctx context.Context, r *steps.Runner) {
	sc := scriptOf(r)
	sc.mu.Lock()
	watches := sc.watches
	sc.watches = nil
	sc.mu.Unlock()
	for _, w := range watches {
		w.Close(ctx)
		_ = w.session.Conn.Close()
	}
}

// newSession connects as a client does, so a cut from the clients applies to it.
func newSession(s *steps.Step, workload string, nd *nodes.Node) *workloads.Session {
	c := s.Cluster
	conn := c.Adapter.Connect(systems.Endpoint{Node: nd.State().Identity, Dial: c.Network.Dial, Abort: c.Abort, Names: c.Names})
	return scriptOf(s.Runner).recorder.Session(workload, nd.Slot, conn)
}

func (sc *script) value() string { return strconv.FormatInt(sc.values.Add(1), 10) }

// revision looks up the revision of an earlier step. With no ID it is 0.
func (sc *script) revision(id plan.Word) (int64, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	revision := sc.revisions[id]
	if id != "" && revision == 0 {
		return 0, steps.Skip("the step %q was not answered at a revision", id)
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
