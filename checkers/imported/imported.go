// Package imported judges histories that other tools recorded, in Jepsen's
// formats. Such a file does not say what it is a history of, so the model and
// the use of keys are inferred where that is safe, and asked for where it is not.
package imported

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/isolation"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// Options say how to take a file. The zero value infers all it can.
type Options struct {
	// Model is one of Models.
	Model string
	// Keys is "independent" if each value is a pair [key value], or "single".
	Keys string
	// Initial is the value that registers start with, as the file would spell it.
	Initial string
	// Budget covers reading the file too.
	Budget linearizability.Budget
	// Draw asks for Result.History, which takes about 600 bytes an operation
	// on top of the budget.
	Draw bool
	// Consistency is the isolation level for list-append and rw-register. The
	// default is strict-serializable.
	Consistency string
	// Total is what a bank's balances add up to. The default is what most reads give.
	Total *int64
	// NegativeBalances lets a bank's accounts be overdrawn.
	NegativeBalances bool
}

// Result is what came of a file. Its verdict is checkers.Combine("jepsen", Report).
type Result struct {
	Model, Format     string
	OK, Fail, Unknown int
	Report            checkers.Report
	// History is set exactly if Options.Draw is. Findings cite its indexes.
	History *history.History
}

// Validate reports an unknown model, level or use of keys, with no need of a file.
func (o Options) Validate() error {
	if o.Keys != "" && o.Keys != independentKeys && o.Keys != singleKey {
		return fmt.Errorf("keys must be %s or %s, not %q", independentKeys, singleKey, o.Keys)
	}
	if _, err := isolation.LevelNamed(o.Consistency); err != nil || o.Model == "" {
		return err
	}
	_, err := modelNamed(o.Model)
	return err
}

// Check reads a history and judges it. An error means bad input; running out of
// budget, or the end of the context, gives an undecided Result. In that case a
// Read of r may still be under way. The history of a sunder run is refused.
func Check(ctx context.Context, r io.Reader, o Options) (Result, error) {
	if err := o.Validate(); err != nil {
		return Result{}, err
	}
	o.Budget = o.Budget.OrDefault()
	ctx, cancel := context.WithTimeout(ctx, o.Budget.Time)
	defer cancel()

	// Judging takes up to twice as much again as the operations themselves.
	h, err := read(ctx, r, o.Budget.Memory/3)
	var reason string
	switch {
	case err == nil:
		return judgeToTheEnd(ctx, h, o)
	case errors.Is(err, jepsen.ErrTooLarge):
		reason = fmt.Sprintf("the history is too large for the memory budget of %.4g MiB", float64(o.Budget.Memory)/(1<<20))
		// The reader may have added which line was too much.
		reason += strings.TrimPrefix(err.Error(), jepsen.ErrTooLarge.Error())
	case errors.Is(err, context.DeadlineExceeded):
		reason = "the time ran out while the history was being read"
	case errors.Is(err, context.Canceled):
		reason = "the check was interrupted"
	default:
		return Result{}, err
	}
	result := Result{Model: o.Model, Report: undecided("history", reason)}
	if o.Draw {
		result.History = &history.History{Header: header()}
	}
	return result, nil
}

// read gives up when the context ends, even on a pipe that stays silent.
func read(ctx context.Context, r io.Reader, memory int64) (*jepsen.History, error) {
	var (
		h    *jepsen.History
		done = make(chan error, 1)
	)
	go func() {
		var err error
		h, err = jepsen.Read(ctx, r, memory)
		done <- err
	}()
	select {
	case err := <-done:
		return h, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func judge(ctx context.Context, h *jepsen.History, o Options) (Result, error) {
	result := Result{Model: o.Model, Format: string(h.Format)}
	for op := range h.Ops() {
		switch op.Outcome() {
		case history.OK:
			result.OK++
		case history.Fail:
			result.Fail++
		default:
			result.Unknown++
		}
	}
	if h.Len() == 0 {
		result.Report = undecided("history", "no client invoked an operation")
		if o.Draw {
			result.History = &history.History{Header: header()}
		}
		return result, nil
	}
	f, err := newFile(h, o)
	if err != nil {
		return Result{}, err
	}
	result.Model = f.model.name
	o.Budget.Memory = max(o.Budget.Memory-2*h.Size(), o.Budget.Memory/3)
	result.Report, err = f.model.judge(ctx, f, o.Budget)
	if err != nil {
		return Result{}, err
	}
	if result.OK == 0 {
		doubt(result.Report, "no operation succeeded")
	}
	f.weighGuesses(ctx, &result.Report, o.Budget)
	f.placeWitnesses(result.Report.Findings)
	if o.Draw {
		result.History, err = f.draw()
	}
	return result, err
}

func undecided(property, reason string) checkers.Report {
	return checkers.Report{Properties: []checkers.Property{{Name: property, Status: checkers.Undecided, Detail: reason}}}
}

// doubt takes back a pass that rests on too little. A violation stands.
func doubt(r checkers.Report, reason string) {
	if p := &r.Properties[0]; p.Status != checkers.Broken {
		p.Status, p.Detail = checkers.Undecided, reason
	}
}
