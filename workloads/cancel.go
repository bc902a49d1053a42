package workloads

import (
	"context"
	"errors"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
)

var errCancelled = errors.New(recovery.Cancelled)

// cancelNext has the session give up its next request after a share of the time that its last one took.
func (s *Session) cancelNext(share float64) { s.giveUp = time.Duration(share * float64(s.took)) }

// send carries out one request within the session's time-out, and cancels it if that was asked for.
func (s *Session) send(ctx context.Context, request func(context.Context) error) error {
	ctx, stop := context.WithTimeout(ctx, s.Timeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if s.giveUp > 0 {
		defer time.AfterFunc(s.giveUp, func() { cancel(errCancelled) }).Stop()
		s.giveUp = 0
	}
	began := time.Now()
	err := request(ctx)
	s.took = time.Since(began)
	if OutcomeOf(err) == history.Unknown && errors.Is(context.Cause(ctx), errCancelled) {
		return errCancelled
	}
	return err
}
