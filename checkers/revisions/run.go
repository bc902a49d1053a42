package revisions

import (
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// run is what a history says beside the operations of the workload being judged.
type run struct {
	history.Header
	heal    ops.Heal
	closing ops.Closing
	// lastExit holds the position of each node's last exit.
	lastExit map[string]int
	// compactions are those of all workloads, by their IDs, except those that were turned down.
	compactions map[int64]compaction
}

type compaction struct {
	call     int
	revision int64
}

func runOf(h *history.History) *run {
	r := &run{Header: h.Header, heal: ops.HealOf(h), closing: ops.ClosingOf(h), lastExit: map[string]int{}, compactions: map[int64]compaction{}}
	for i, e := range h.Events {
		switch op := e.Op; {
		case e.Exit != nil:
			r.lastExit[e.Exit.Node] = i
		case op == nil || op.F != history.Compact:
		case op.Outcome == history.Begin:
			r.compactions[op.ID] = compaction{i, op.At}
		case op.Outcome == history.Fail || op.Compacted:
			delete(r.compactions, op.ID)
		}
	}
	return r
}
