package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/imported"
	"github.com/sunder-harness/sunder/checkers/transactions"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/runlog"
	"github.com/sunder-harness/sunder/results"
)

// memoryPerByte is about what a byte of a run's history takes, once it is loaded and while it is judged.
const memoryPerByte = 8

// judgeRun checks the history of one of sunder's own runs. Only limits that the user gave
// bound its reading, since a run that was judged once must always open again.
func (s *session) judgeRun(ctx context.Context, path string, text io.Reader, o imported.Options) (results.Result, *history.History, error) {
	if o.Model+o.Keys+o.Initial != "" || o.Total != nil || o.NegativeBalances {
		return results.Result{}, nil, errors.New("a run's history names its own models, so --model, --keys, --initial, --total and --negative-balances do not apply")
	}
	h, err := runlog.ReadWithin(ctx, text, cmp.Or(o.Budget.Memory, math.MaxInt64)/memoryPerByte, history.Load)
	switch {
	case errors.Is(err, runlog.ErrTooLarge):
		return unread(path, fmt.Sprintf("the history is too large for the memory budget of %d MiB", o.Budget.Memory>>20)), nil, nil
	case errors.Is(err, context.DeadlineExceeded):
		return unread(path, "the time ran out while the history was being read"), nil, nil
	case errors.Is(err, context.Canceled):
		return unread(path, "the check was interrupted"), nil, nil
	case err != nil:
		return results.Result{}, nil, err
	}
	h.Header.Rules.Consistency = cmp.Or(o.Consistency, h.Header.Rules.Consistency)
	j := harness.Judge(ctx, h, harness.Options{Systems: s.Systems, Workloads: s.Workloads, Checkers: s.Checkers, Budget: o.Budget})
	if o.Consistency != "" && !slices.ContainsFunc(j.Properties, func(p checkers.Property) bool { return p.Name == transactions.Property }) {
		return results.Result{}, nil, errors.New("--consistency is for transactions, and the run has no workload of them, such as append")
	}
	return results.Summarize(path, h, j), h, nil
}

// unread is the inconclusive result for a history that was not read to its end.
func unread(path, reason string) results.Result {
	report := checkers.Report{Properties: []checkers.Property{{Name: "history", Status: checkers.Undecided, Detail: reason}}}
	return results.Summarize(path, &history.History{}, checkers.Combine("", report))
}
