// Package pause waits in ways that a context can cut short.
package pause

import (
	"context"
	"time"
)

// tick is how often Until looks again: short beside any server's timers.
const tick = 20 * time.Millisecond

// For sleeps for d, or returns the cause of the context's end.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	return context.Cause(ctx)
}

// Until reports whether cond came true within the bound. The error is the
// cause of the context's end.
func Until(ctx context.Context, bound time.Duration, cond func() bool) (bool, error) {
	deadline := time.Now().Add(bound)
	for !cond() {
		if time.Now().After(deadline) {
			return false, nil
		}
		if err := For(ctx, tick); err != nil {
			return false, err
		}
	}
	return true, nil
}
