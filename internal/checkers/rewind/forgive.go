package rewind

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// forgive returns the events before a position, with the operations in the recoveries' windows
// changed as the package's comment says. Every event keeps its position, since findings cite those.
func (e *Epochs) forgive(h *history.History, end int, recoveries []recovery) *history.History {
	view := *h
	view.Events = slices.Clone(h.Events[:end])
	inWindow := func(from, to time.Duration) bool {
		return slices.ContainsFunc(recoveries, func(r recovery) bool { return r.overlaps(from, to) })
	}
	replace := func(position int, op *history.Op) {
		if position < end {
			view.Events[position].Op = op
		}
	}
	begun := e.requests
	if i := slices.IndexFunc(begun, func(r *request) bool { return r.call >= end }); i >= 0 {
		begun = begun[:i]
	}
	isAffected := func(r *request) bool { return inWindow(r.since(), r.to) }
	affected := map[*series]bool{}
	for _, r := range begun {
		affected[r.series] = affected[r.series] || isAffected(r)
	}
	survived := survivors(begun, func(r *request) bool { return r.end < end && !isAffected(r) })
	for _, r := range begun {
		alone := r.series == nil
		switch {
		case !alone && !affected[r.series]:
		case alone && (!isAffected(r) || r.Outcome != history.OK || survived[r]):
		case alone && r.changed():
			unknown := *r.sent
			unknown.Outcome, unknown.Error = history.Unknown, "a recovery may have taken it back"
			replace(r.end, &unknown)
		default:
			replace(r.call, nil)
			replace(r.end, nil)
		}
	}
	return &view
}
