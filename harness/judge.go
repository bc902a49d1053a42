package harness

import (
	"context"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
)

// Judge checks a run's history with the checkers of its workloads, and those of
// membership. Of the options it needs only Systems, Workloads and Budget.
func Judge(ctx context.Context, h *history.History, o Options) checkers.Judgement {
	all := []checkers.Checker{membership.Checker()}
	for _, name := range h.Header.Workloads {
		all = append(all, o.checkerOf(name))
	}
	return checkers.Judge(ctx, h, all...)
}

func (o Options) checkerOf(workload string) checkers.Checker {
	for _, w := range o.AllWorkloads() {
		if w.Name == workload {
			return w.Checker(o.Budget)
		}
	}
	return checkers.Func(func(context.Context, *history.History) checkers.Report {
		return checkers.Report{Properties: []checkers.Property{
			{Name: workload, Status: checkers.Undecided, Detail: "this program has no checker for the workload"},
		}}
	})
}

// properties lists every property that a run can break.
func (o Options) properties() []string {
	names := membership.Properties()
	for _, w := range o.AllWorkloads() {
		names = append(names, w.Properties...)
	}
	return names
}
