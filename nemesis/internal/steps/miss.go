package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/workloads"
)

// Miss is the error of a step that the system refused, or that found no target.
// It is recorded as the step's outcome, and the run goes on. Any other error is a
// failure of the harness, and ends the run.
type Miss struct {
	Outcome history.Outcome
	Reason  string
}

func (m *Miss) Error() string { return m.Reason }

// Skip returns the miss of a step that could not go ahead, for want of a target or a
// precondition. A change of several members may have finished with some of them by then.
func Skip(format string, args ...any) error {
	return &Miss{history.Skipped, fmt.Sprintf(format, args...)}
}

// Fail returns the miss of a step that acted, but did not get the result that it needed.
func Fail(format string, args ...any) error {
	return &Miss{history.Fail, fmt.Sprintf(format, args...)}
}

// IsMiss reports whether err is a miss.
func IsMiss(err error) bool { return errors.As(err, new(*Miss)) }

// IgnoreMiss returns nil for a miss, and any other error as it is.
func IgnoreMiss(err error) error {
	if IsMiss(err) {
		return nil
	}
	return err
}

// Each runs f on all the nodes at once. It returns a failure of the harness if there is one,
// and otherwise the first miss.
func Each(list nodes.List, f func(*nodes.Node) error) error {
	errs := make([]error, len(list))
	var all sync.WaitGroup
	for i, nd := range list {
		all.Go(func() { errs[i] = f(nd) })
	}
	all.Wait()
	for _, err := range errs {
		if IgnoreMiss(err) != nil {
			return err
		}
	}
	return cmp.Or(errs...)
}

// Ask sends one request to the system under test. If the request fails or times out, the error is a miss.
func Ask(ctx context.Context, timeout time.Duration, send func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := send(bounded); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return &Miss{workloads.OutcomeOf(err), err.Error()}
	}
}
