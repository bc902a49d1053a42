package revisions

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/stall"
)

// checkCaughtUp judges a watch that was waited for in vain. No store promises how
// soon it delivers, so that is a finding only once the healed cluster's deadline has passed.
func (j *judge) checkCaughtUp(w watch, last int64) {
	if slices.ContainsFunc(w.receives, func(op *ops.Op) bool { return op.Compacted }) {
		return
	}
	// A client resumes a watch that has ended. One whose server has exited since is
	// at an end too, though a fault may have kept the client from hearing of it.
	ended := j.run.lastExit[w.open.Node] > w.open.Call ||
		slices.ContainsFunc(w.receives, func(op *ops.Op) bool { return op.At == 0 && op.Outcome == history.Fail })
	for _, wait := range w.receives {
		if wait.At <= last || ended && wait.Call > j.run.heal.Position && j.run.Edition > 0 {
			continue
		}
		switch proof := j.reached(w.open.Node, wait.At); {
		case proof != nil && j.run.overdue(wait):
			j.watch.Add("silent", fmt.Sprintf("%v was still open at %s and had not delivered revision %d, which its node had reached", w, ops.Seconds(wait.To), wait.At),
				wait.Cite("wait for revision %d", wait.At), cite(proof), w.cite())
		default:
			j.behind = fmt.Sprintf("%v did not reach revision %d in time", w, wait.At)
		}
	}
}

// overdue reports whether a wait lasted a window, and past the deadline, on a machine that was not stalling.
func (r *run) overdue(wait *ops.Op) bool {
	waited := stall.Span{From: wait.From, To: wait.To}
	return wait.Call > r.heal.Position && wait.To >= r.heal.Deadline && waited.Length() >= r.Rules.Window && r.heal.Stalls.Lost(waited) <= waited.Length()/4
}

// reached returns a request that a node answered at a revision or a later one, or nil.
func (j *judge) reached(node string, revision int64) *ops.Op {
	for _, op := range j.all {
		if op.Node == node && op.OK() && !op.Compacted && len(op.Parts) > 0 && op.Revision >= revision {
			return op
		}
	}
	return nil
}

// checkClosingWatches doubts a run in which a node took the closing write, and
// no watch on it delivered that.
func (j *judge) checkClosingWatches() {
	var wrote, delivered []string
	for _, op := range j.all {
		switch {
		case !j.run.closing.Has(op.Call) || !op.OK() || j.run.Edition == 0:
		case op.F == history.Write:
			wrote = append(wrote, op.Node)
		case op.F == history.Receive && op.At > 0:
			delivered = append(delivered, op.Node)
		}
	}
	for _, node := range wrote {
		if !slices.Contains(delivered, node) && j.behind == "" {
			j.behind = "no closing watch on " + node + " delivered the last write"
		}
	}
}
