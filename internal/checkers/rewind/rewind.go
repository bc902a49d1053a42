// Package rewind judges a run in which the store went back in time, because it was forced into a
// new cluster or restored from a backup.
//
// Each recovery has a window: from the time up to which it must keep every write, to the time
// from which requests meet the recovered store. A write that was acknowledged in the window may be
// gone, and a read in it may have seen such a write. Nothing else is excused.
//
// The workloads' checkers know nothing of this. Each is given the history once for every epoch,
// which is the time between two recoveries. An epoch's history ends where the next recovery
// begins, so what was later lost is still judged as it happened. In it, the operations of earlier
// windows say only what is still true:
//
//   - A write that an operation outside the windows has seen stays as it is. It has survived.
//   - Any other write gets an unknown outcome.
//   - A read is left out, and so is the whole of a watch or a lease that reaches into a window.
package rewind

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// Epochs is a history with its recoveries.
type Epochs struct {
	// histories has one for each epoch, and so one more than there are recoveries.
	histories  []*history.History
	recoveries []recovery
	requests   []*request
}

// recovery is the events of one: the beginning of its step, and its two parts. The last has no
// Step if the recovery was never completed.
type recovery struct{ step, rewind, resumed history.Event }

func (r recovery) completed() bool { return r.resumed.Step != nil }

// end is that of the recovery's window.
func (r recovery) end() time.Duration {
	if !r.completed() {
		return math.MaxInt64
	}
	return r.resumed.Step.Resumed.At
}

// overlaps reports whether a stretch of time reaches into the recovery's window.
func (r recovery) overlaps(from, to time.Duration) bool {
	return to >= r.rewind.Step.Rewind.Kept && from <= r.end()
}

// EpochsOf takes a history that has passed package integrity's check.
func EpochsOf(h *history.History) *Epochs {
	var (
		e     Epochs
		begun = map[int]history.Event{}
	)
	for i, event := range h.Events {
		event.Index = i
		switch s := event.Step; {
		case s == nil:
		case s.Outcome == history.Begin:
			begun[s.ID] = event
		case s.Rewind != nil:
			e.recoveries = append(e.recoveries, recovery{step: cmp.Or(begun[s.Parent], event), rewind: event})
		case s.Resumed != nil:
			e.recoveries[len(e.recoveries)-1].resumed = event
		}
	}
	if len(e.recoveries) == 0 {
		return &Epochs{histories: []*history.History{h}}
	}
	e.requests = requestsOf(h)
	for i, next := range e.recoveries {
		e.histories = append(e.histories, e.forgive(h, next.rewind.Index, lineage(e.recoveries[:i])))
	}
	e.histories = append(e.histories, e.forgive(h, len(h.Events), lineage(e.recoveries)))
	return &e
}

// lineage keeps the recoveries whose losses still stand after the last. Restoring a backup also
// takes back the recoveries since that backup, and so brings back what they had lost from before it.
func lineage(all []recovery) (standing []recovery) {
	stateOf := time.Duration(math.MaxInt64)
	for _, r := range slices.Backward(all) {
		if r.rewind.Time > stateOf {
			continue
		}
		standing = append(standing, r)
		// A backup from the middle of a recovery may be of either store.
		if r.end() <= stateOf {
			stateOf = r.rewind.Step.Rewind.Kept
		}
	}
	return standing
}

// Each returns a checker that judges every epoch. A finding in any of them stands. Only the last
// has the final reads, so it alone says whether a property held, unless the checker gave up on another.
func (e *Epochs) Each(c checkers.Checker) checkers.Checker {
	return checkers.Func(func(ctx context.Context, _ *history.History) checkers.Report {
		var all checkers.Report
		for _, h := range e.histories {
			all = withEarlier(c.Check(ctx, h), all)
		}
		return all
	})
}

// withEarlier adds what was broken or left unjudged in earlier epochs. Their findings come first, and take the
// place of later ones of the same kind, which are mostly the very same.
func withEarlier(r, earlier checkers.Report) checkers.Report {
	r.GaveUp = r.GaveUp || earlier.GaveUp
	r.Findings = slices.Concat(earlier.Findings, slices.DeleteFunc(r.Findings, func(f checkers.Finding) bool {
		return slices.ContainsFunc(earlier.Findings, func(g checkers.Finding) bool { return f.Property == g.Property && f.Kind == g.Kind })
	}))
	for _, p := range earlier.Properties {
		switch i := slices.IndexFunc(r.Properties, func(q checkers.Property) bool { return q.Name == p.Name }); {
		case i < 0:
			r.Properties = append(r.Properties, p)
		case p.Status == checkers.Broken || earlier.GaveUp && r.Properties[i].Status == checkers.Held:
			r.Properties[i] = p
		}
	}
	return r
}
