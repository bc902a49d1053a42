package harness

import (
	"context"
	"errors"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

var errViolation = errors.New("a violation is certain")

// watchForViolation judges the history so far again and again, and ends the run
// at the first finding. Checkers find in a history that is cut short only what
// no later event can take back.
func (r *run) watchForViolation(ctx context.Context) {
	// Each look reads the whole history, so the looks grow rarer as it grows.
	const leastGap, idleShare = time.Second, 10
	for gap := leastGap; pause.For(ctx, gap) == nil; {
		began := time.Now()
		// What keeps the history from being read is reported when the run is judged.
		h, err := r.folder.History()
		if err == nil && r.endsEarly(ctx, h) {
			return
		}
		gap = max(leastGap, idleShare*time.Since(began))
	}
}

// endsEarly ends the run if its history so far is reason enough, and reports whether it did.
func (r *run) endsEarly(ctx context.Context, h *history.History) bool {
	findings := Judge(ctx, h, r.options).Findings
	if r.try != nil {
		reason := r.reasonToEndTry(ctx, h, findings)
		if reason != nil {
			r.cutTry(reason)
		}
		return reason != nil
	}
	if len(findings) > 0 {
		r.abort(errViolation)
	}
	return len(findings) > 0
}
