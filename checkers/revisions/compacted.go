package revisions

import (
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

const kindNotCompacted = "not-compacted"

// compactedBy returns the highest revision that the store may have been
// compacted to when an operation returned. That revision itself is kept.
func (r *run) compactedBy(op *ops.Op) (revision int64) {
	for _, c := range r.compactions {
		if c.call < op.Return {
			revision = max(revision, c.revision)
		}
	}
	return revision
}

// checksCompactions is false if compactions may be missing from the history. One
// with no edition does not say whether its store compacted by itself.
func (r *run) checksCompactions() bool { return r.Edition > 0 && !r.Rules.CompactsItself }

// checkCompacted finds requests that were told "compacted" about a revision
// which nobody had asked to compact. Such an answer excuses a store from any other check.
func (j *judge) checkCompacted() {
	if !j.run.checksCompactions() {
		return
	}
	for _, op := range j.all {
		if !op.OK() || !op.Compacted || op.F == history.Receive {
			continue
		}
		edge := j.run.compactedBy(op)
		gone, what := op.At <= edge, fmt.Sprint("compact to revision ", op.At)
		if op.F != history.Compact {
			gone, what = false, describe(op)
		}
		for _, p := range op.Parts {
			gone = gone || p.At > 0 && p.At < edge
		}
		if !gone {
			j.order.Add(kindNotCompacted, fmt.Sprintf("%s was told at %s that it could not %s, since that was compacted, but %s", op.Who(), ops.Seconds(op.To), what, reach(edge)),
				op.Cite("%s: compacted", what))
		}
	}
}

// checkCutOff does the same for a watch, which had delivered up to last.
func (j *judge) checkCutOff(w watch, last int64) {
	for _, op := range w.receives {
		if !op.Compacted || !j.run.checksCompactions() {
			continue
		}
		next := max(w.open.At, last+1)
		if edge := j.run.compactedBy(op); next >= edge {
			j.watch.Add(kindNotCompacted, fmt.Sprintf("%v was ended by %s because revision %d was compacted, but %s", w, ops.Seconds(op.To), next, reach(edge)),
				op.Cite("watch ends: compacted"), w.cite())
		}
	}
}

func reach(edge int64) string {
	if edge == 0 {
		return "nobody had asked for a compaction"
	}
	return fmt.Sprint("no compaction had gone past revision ", edge)
}
